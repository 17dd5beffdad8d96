//! One small module for each kind of state, showing that it survives a restore.

use crate::harness::{agrees, module};

#[track_caller]
fn echoes(fields: &str, expected: &[u64]) {
    let run = agrees(&module(fields));
    assert_eq!(run.instance.host().echoed, expected);
}

#[test]
fn locals_of_every_number_type() {
    echoes(
        r#"(func (export "run") (local $a i32) (local $b i64) (local $c f32) (local $d f64) (local $e v128)
            (local.set $a (i32.const -1)) (local.set $b (i64.const -2))
            (local.set $c (f32.const nan:0x200001)) (local.set $d (f64.const -0))
            (local.set $e (v128.const i64x2 5 6))
            (call $tick)
            (drop (call $echo (i64.extend_i32_u (local.get $a))))
            (drop (call $echo (local.get $b)))
            (drop (call $echo (i64.extend_i32_u (i32.reinterpret_f32 (local.get $c)))))
            (drop (call $echo (i64.reinterpret_f64 (local.get $d))))
            (drop (call $echo (i64x2.extract_lane 0 (local.get $e))))
            (drop (call $echo (i64x2.extract_lane 1 (local.get $e)))))"#,
        &[0xffff_ffff, u64::MAX - 1, 0x7fa0_0001, 1 << 63, 5, 6],
    );
}

#[test]
fn operands_under_calls_and_blocks() {
    echoes(
        r#"(func (export "run")
            i64.const 100
            block (result i64)
                i64.const 20
                i32.const 1
                if (result i64) i64.const 3 call $echo else unreachable end
                i64.add
            end
            i64.add call $echo drop)"#,
        &[3, 123],
    );
}

#[test]
fn blocks_and_loops_with_several_values() {
    echoes(
        r#"(func $pair (param i64) (result i64 f64 i64) (local.get 0) (f64.const 2) (call $echo (local.get 0)))
        (func (export "run") (local $n i64)
            i64.const 0 i64.const 3
            loop (param i64 i64) (result i64)
                local.tee $n call $pair
                block (param i64 f64 i64) (result i64) call $tick drop drop end
                i64.add
                (local.tee $n (i64.sub (local.get $n) (i64.const 1)))
                (br_if 0 (i64.ne (local.get $n) (i64.const 0)))
                drop
            end
            call $echo drop)"#,
        &[3, 2, 1, 6],
    );
}

#[test]
fn recursion_and_indirect_calls() {
    echoes(
        r#"(table funcref (elem $factorial))
        (func $factorial (param $n i64) (result i64)
            (if (i64.eqz (local.get $n)) (then (return (call $echo (i64.const 1)))))
            (i64.mul (local.get $n)
                (call_indirect (param i64) (result i64) (i64.sub (local.get $n) (i64.const 1)) (i32.const 0))))
        (func (export "run") (drop (call $echo (call $factorial (i64.const 10)))))"#,
        &[1, 3_628_800],
    );
}

#[test]
fn tail_calls() {
    echoes(
        r#"(func $down (param $n i64) (result i64)
            (if (i64.eqz (local.get $n)) (then (return_call $echo (i64.const 7))))
            (call $tick)
            (return_call $down (i64.sub (local.get $n) (i64.const 1))))
        (func (export "run") (drop (call $echo (i64.add (call $down (i64.const 5)) (i64.const 1)))))"#,
        &[7, 8],
    );
}

#[test]
fn an_entry_that_is_only_a_tail_call_to_the_host() {
    assert_eq!(
        agrees(&module(r#"(func (export "run") (return_call $tick))"#)).parks,
        1
    );
}

#[test]
fn globals_and_grown_memories() {
    echoes(
        r#"(memory $a (export "a") 1) (memory $b (export "b") 1) (data (memory $b) (i32.const 0) "\09")
        (global $g (mut v128) (v128.const i64x2 0 0))
        (func (export "run")
            (global.set $g (v128.const i64x2 1 2))
            (drop (memory.grow $a (i32.const 2)))
            (i64.store $a (i32.const 131070) (i64.const 3))
            (i64.store $b (i32.const 0) (i64.const 0))
            (call $tick)
            (drop (call $echo (i64x2.extract_lane 1 (global.get $g))))
            (drop (call $echo (i64.load $a (i32.const 131070))))
            (drop (call $echo (i64.load $b (i32.const 0)))))"#,
        &[2, 3, 0],
    );
}

#[test]
fn a_table_that_changes_under_a_parked_call() {
    echoes(
        r#"(table $t 1 funcref) (elem (i32.const 0) $first) (elem declare func $second)
        (func $first (result i64)
            (table.set $t (i32.const 0) (ref.func $second))
            (drop (table.grow $t (ref.func $first) (i32.const 2)))
            (call $echo (i64.const 1)))
        (func $second (result i64) (call $echo (i64.const 2)))
        (func (export "run")
            (drop (call_indirect (result i64) (i32.const 0)))
            (drop (call_indirect (result i64) (i32.const 0)))
            (drop (call_indirect (result i64) (i32.const 2)))
            (drop (call $echo (i64.extend_i32_u (table.size $t)))))"#,
        &[1, 2, 1, 5],
    );
}

#[test]
fn function_references_in_locals_and_globals() {
    echoes(
        r#"(table $t 2 funcref) (elem declare func $seven) (global $g (mut funcref) (ref.null func))
        (func $seven (result i64) (i64.const 7))
        (func (export "run") (local $f funcref) (local $nothing externref)
            (local.set $f (ref.func $seven)) (global.set $g (ref.func $seven))
            (call $tick)
            (table.set $t (i32.const 0) (local.get $f)) (table.set $t (i32.const 1) (global.get $g))
            (drop (call $echo (call_indirect (result i64) (ref.is_null (local.get $nothing)))))
            (drop (call $echo (call_indirect (result i64) (i32.const 0)))))"#,
        &[7, 7],
    );
}

#[test]
fn a_dropped_segment_stays_dropped() {
    // The second `memory.init` traps, in both runs, before the last echo.
    echoes(
        r#"(memory (export "m") 1) (data $d "abc")
        (func (export "run")
            (call $tick) (memory.init $d (i32.const 0) (i32.const 0) (i32.const 3)) (data.drop $d)
            (drop (call $echo (i64.const 1)))
            (memory.init $d (i32.const 8) (i32.const 0) (i32.const 3))
            (drop (call $echo (i64.const 2))))"#,
        &[1],
    );
}

#[test]
fn a_start_function_runs_once_and_may_park() {
    echoes(
        r#"(global $starts (mut i64) (i64.const 0)) (start $start)
        (func $start (global.set $starts (call $echo (i64.add (global.get $starts) (i64.const 1)))))
        (func (export "run") (call $tick) (drop (call $echo (global.get $starts))))"#,
        &[1, 1],
    );
}

#[test]
fn an_exception_passes_parked_frames_to_its_handler() {
    echoes(
        r#"(tag $oops (param i64)) (tag $other)
        (func $thrower (call $tick) (throw $oops (i64.const 40)))
        (func $between (call $thrower) (drop (call $echo (i64.const 99))))
        (func $wrong_handler (block (try_table (catch $other 0) (call $between))) (unreachable))
        (func (export "run") (local $only_the_handler_reads i64)
            (local.set $only_the_handler_reads (i64.const 2))
            (block $caught (result i64) (try_table (catch $oops $caught) (call $wrong_handler)) (return))
            (i64.add (local.get $only_the_handler_reads)) (call $echo) (drop))"#,
        &[42],
    );
}

#[test]
fn a_caught_exception_is_held_across_a_park_and_thrown_again() {
    echoes(
        r#"(tag $other (param f32)) (tag $oops (param i32 v128))
        (func $cleans_up (local $held exnref)
            (block $all (result exnref)
                (try_table (catch_all_ref $all) (throw $oops (i32.const 1) (v128.const i64x2 2 3)))
                (return))
            (local.set $held) (call $tick) (throw_ref (local.get $held)))
        (func (export "run")
            (block $caught (result i32 v128) (try_table (catch $oops $caught) (call $cleans_up)) (return))
            (drop (call $echo (i64x2.extract_lane 1)))
            (drop (call $echo (i64.extend_i32_u))))"#,
        &[3, 1],
    );
}

#[test]
fn parking_triggers_no_catch_all() {
    echoes(
        r#"(tag $unused) (func (export "run")
            (block $handler (try_table (catch_all $handler) (drop (call $echo (i64.const 1))) (return)))
            (drop (call $echo (i64.const 2))))"#,
        &[1],
    );
}

#[test]
fn an_uncaught_exception_after_a_resume_is_a_trap() {
    echoes(
        r#"(tag $oops) (func (export "run") (drop (call $echo (i64.const 1))) (throw $oops))"#,
        &[1],
    );
}

#[test]
fn locals_of_nested_loops_that_are_dead_at_some_sites() {
    echoes(
        r#"(table 1 funcref) (elem declare func $seven) (func $seven (result i64) (i64.const 7))
        (func $leave_bits_in_slots (local $a i64) (local $b i64) (local $c i64)
            (local.set $a (local.tee $b (local.tee $c (i64.const -1))))
            (call $tick)
            (drop (i64.add (local.get $a) (i64.add (local.get $b) (local.get $c)))))
        (func (export "run") (local $f funcref) (local $fixed v128) (local $outer i64) (local $inner i64)
            (local.set $f (ref.func $seven)) (local.set $fixed (v128.const i64x2 0 100))
            (loop
                (table.set (i32.const 0) (local.get $f))
                (local.set $inner (call_indirect (result i64) (i32.const 0)))
                (call $leave_bits_in_slots)
                (loop
                    (drop (call $echo (i64.add (i64x2.extract_lane 1 (local.get $fixed)) (local.get $inner))))
                    (br_if 0 (i64.lt_u (local.tee $inner (i64.add (local.get $inner) (i64.const 1))) (i64.const 9))))
                (local.set $f (ref.func $seven))
                (br_if 0 (i64.lt_u (local.tee $outer (i64.add (local.get $outer) (i64.const 1))) (i64.const 2)))))"#,
        &[107, 108, 107, 108],
    );
}

#[test]
fn an_uncaught_exception_before_any_park_is_the_same_trap() {
    echoes(r#"(tag $t) (func (export "run") (throw $t))"#, &[]);
}
