use hibernal_snapshot::rewrite;

use crate::harness::{LINKER, component, module};

#[track_caller]
fn refused(bytes: &[u8], cause: &str) {
    let refusal = rewrite(bytes, &LINKER)
        .err()
        .expect("it should be refused")
        .to_string();
    assert!(
        refusal.contains(cause),
        "{refusal:?} does not name {cause:?}"
    );
}

fn with_run(fields: &str) -> Vec<u8> {
    component(&module(&format!(r#"{fields} (func (export "run"))"#)))
}

#[test]
fn files_that_are_not_components() {
    refused(b"", "not WebAssembly");
    refused(b"#!/bin/sh\n", "not WebAssembly");
    refused(&module(""), "core WebAssembly module");
    refused(&with_run("(func (result i32))"), "type mismatch");
}

#[test]
fn a_component_cut_inside_any_section() {
    let whole = with_run(r#"(memory 1) (data (i32.const 0) "abc")"#);
    let refusals = (4..whole.len()).filter_map(|length| rewrite(&whole[..length], &LINKER).err());
    let refusals: Vec<_> = refusals.map(|refusal| refusal.to_string()).collect();
    // A cut between two sections leaves a whole component, though one with no entry.
    assert!(refusals.len() > whole.len() - 20);
    assert!(
        refusals.iter().all(|refusal| refusal.contains("truncated")),
        "{refusals:?}"
    );
}

#[test]
fn features_whose_state_cannot_be_saved() {
    refused(&with_run("(memory 1 1 shared)"), "threads");
    refused(&with_run("(type (struct))"), "garbage-collected");
    refused(
        &with_run("(type $t (func)) (func (param (ref $t)))"),
        "typed function references",
    );
    refused(&with_run("(memory i64 1)"), "64-bit");
    refused(
        &with_run("(func try catch_all end)"),
        "legacy exception handling",
    );
    refused(
        &wat::parse_str("(component (core func (canon waitable-set.new)))").unwrap(),
        "WASI 0.3",
    );
}

#[test]
fn exceptions_that_cannot_be_copied() {
    let stored = r#"(global $g (mut exnref) (ref.null exn)) (func (export "run") (global.set $g (ref.null exn)))"#;
    refused(
        &component(&module(stored)),
        "exception reference in a global",
    );
    let nested = r#"(tag (param exnref)) (func (export "run") (local exnref) (call $tick) (throw_ref (local.get 0)))"#;
    refused(&component(&module(nested)), "nested");
}

#[test]
fn imports_that_the_host_lacks() {
    let importing = |interface: &str, function: &str, ty: &str| {
        let wat = format!(
            r#"(component (import "{interface}" (instance $i (export "{function}" (func {ty}))))
                (core func $f (canon lower (func $i "{function}")))
                (core module $m (import "" "f" (func {ty})))
                (core instance (instantiate $m (with "" (instance (export "f" (func $f)))))))"#
        );
        wat::parse_str(wat).unwrap()
    };
    refused(
        &importing("acme:billing/api@1.2.0", "charge", ""),
        "acme:billing/api@1.2.0",
    );
    refused(
        &importing("test:park/host", "tock", ""),
        "test:park/host#tock",
    );
    refused(
        &importing("test:park/host", "tick", "(result f32)"),
        "as tuple() -> f32",
    );
}
