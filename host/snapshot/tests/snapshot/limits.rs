use std::time::Duration;

use hibernal_snapshot::{Exceeded, Limits, Trap};

use crate::harness::{Run, component, load, module};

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
