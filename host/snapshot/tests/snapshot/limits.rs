use std::time::Duration;

use hibernal_snapshot::{Exceeded, Limits, Runtime, Settings, Trap, rewrite};

use crate::harness::{LINKER, Recorder, Run, component, load, module};

const LIMITS: Limits = Limits {
    memory_bytes: 1 << 20,
    cpu: Duration::from_millis(50),
};

fn run(fields: &str) -> Run {
    Run::new(&load(&component(&module(fields))), LIMITS)
}

fn exceeded(trap: Trap) -> Exceeded {
    *trap
        .cause
        .downcast_ref()
        .unwrap_or_else(|| panic!("{trap:?}"))
}

#[test]
fn an_endless_loop_runs_out_of_cpu() {
    let trap = run(r#"(func (export "run") (call $tick) (loop (br 0)))"#)
        .finish()
        .unwrap_err();
    assert!(matches!(exceeded(trap), Exceeded::Cpu(_)));
}

#[test]
fn endless_recursion_exhausts_the_stack_with_or_without_parks() {
    let trap = run(r#"(func $f (export "run") (call $f))"#)
        .finish()
        .unwrap_err();
    assert!(matches!(exceeded(trap), Exceeded::Stack));

    let mut parking = run(r#"(func $f (export "run") (call $tick) (call $f))"#);
    let result = std::iter::repeat_with(|| parking.step()).find(|step| step.is_ready());
    assert!(
        matches!(result, Some(std::task::Poll::Ready(Err(trap))) if matches!(trap.cause.downcast_ref(), Some(Exceeded::Stack)))
    );
}

#[test]
fn the_memory_limit_counts_what_was_restored() {
    let mut growing = run(
        r#"(memory 1) (func (export "run") (loop (drop (memory.grow (i32.const 1))) (call $tick) (br 0)))"#,
    );
    assert!(matches!(
        exceeded(growing.finish().unwrap_err()),
        Exceeded::Memory(_)
    ));
    assert_eq!(growing.parks, 15);
}

#[test]
fn a_trap_names_the_frames_that_were_parked() {
    let fields = r#"(func $inner (call $tick) (call $crash)) (func $crash (unreachable)) (func $outer (export "run") (call $inner))"#;
    let trap = run(fields).finish().unwrap_err();
    assert_eq!(trap.stack, ["crash", "inner", "outer"]);
    assert!(trap.to_string().contains("unreachable"), "{trap}");
}

#[test]
fn a_reused_pool_slot_shows_nothing_of_its_last_instance() {
    let settings = Settings {
        memories: 1,
        ..Settings::default()
    };
    let runtime = Runtime::new(&settings).unwrap();
    // Echoes all that it finds in its memory, table and global, and then fills them.
    let snoop = |name: &str| {
        let fields = format!(
            r#"(memory 1) (table 1 funcref) (global $mark (mut i64) (i64.const 0)) (elem declare func ${name})
            (func ${name} (export "run") (local $at i32) (local $found i64)
                (drop (memory.grow (i32.const 99))) (drop (table.grow (ref.null func) (i32.const 9)))
                (loop (local.set $found (i64.or (local.get $found) (i64.load (local.get $at))))
                    (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 6553600))))
                (drop (call $echo (i64.or (local.get $found) (global.get $mark))))
                (drop (call $echo (i64.extend_i32_u (ref.is_null (table.get (i32.const 0))))))
                (memory.fill (i32.const 0) (i32.const 255) (i32.const 6553600))
                (table.fill (i32.const 0) (ref.func ${name}) (i32.const 10))
                (global.set $mark (i64.const -1)))"#
        );
        let rewritten = rewrite(&component(&module(&fields)), &LINKER).unwrap();
        runtime.load(&rewritten.bytes, &LINKER).unwrap()
    };
    let (ours, theirs) = (snoop("ours"), snoop("theirs"));
    for program in [&ours, &ours, &theirs, &ours] {
        let mut run = Run::new(program, Limits::default());
        while run.step().is_pending() {
            run.save();
        }
        assert_eq!(run.instance.host().echoed, [0, 1]);
        assert!(run.instance.memories()[0].iter().all(|&byte| byte == 255));
        let second = program.instantiate(Recorder::default(), Limits::default());
        assert!(second.is_err(), "there is one slot");
    }
}
