//! Components inside components, checked against wasmtime's own component runtime.

use hibernal_snapshot::Limits;

use crate::harness::{IMPORT_HOST, PLAIN, Run, load};

#[track_caller]
fn echoes(wat: &str, expected: &[u64]) {
    let component = wat::parse_str(wat).unwrap();
    let mut linker = wasmtime::component::Linker::<Vec<u64>>::new(&PLAIN);
    let mut host = linker.instance("test:park/host").unwrap();
    host.func_wrap("tick", |_, ()| Ok(())).unwrap();
    let echo = |mut store: wasmtime::StoreContextMut<'_, Vec<u64>>, (value,): (u64,)| {
        store.data_mut().push(value);
        Ok((value,))
    };
    host.func_wrap("echo", echo).unwrap();
    let mut store = wasmtime::Store::new(&PLAIN, Vec::new());
    let plain = wasmtime::component::Component::new(&PLAIN, &component).unwrap();
    let instance = linker.instantiate(&mut store, &plain).unwrap();
    instance
        .get_typed_func::<(), ()>(&mut store, "run")
        .unwrap()
        .call(&mut store, ())
        .unwrap();
    assert_eq!(store.data(), expected);

    let mut run = Run::new(&load(&component), Limits::default());
    run.finish().unwrap();
    assert_eq!(run.instance.host().echoed, expected);
}

const HEAP: &str = r#"
    (core module $heap (memory (export "memory") 1) (global $next (mut i32) (i32.const 1024))
        (func (export "realloc") (param i32 i32 i32 i32) (result i32)
            (global.get $next) (global.set $next (i32.add (global.get $next) (i32.const 64)))))
    (core instance $heap (instantiate $heap))"#;

pub fn library_and_app() -> String {
    let options = r#"(memory (core memory $heap "memory")) (realloc (core func $heap "realloc"))"#;
    format!(
        r#"(component {IMPORT_HOST}
            (component $library {IMPORT_HOST} {HEAP}
                (core module $code
                    (import "host" "echo" (func $echo (param i64) (result i64)))
                    (import "heap" "memory" (memory 1))
                    (func (export "drop") (param i32) (drop (call $echo (i64.extend_i32_u (local.get 0)))))
                    (func (export "name") (param $rep i32) (param $text i32) (param $length i32) (result i32)
                        (drop (call $echo (i64.extend_i32_u (local.get $rep))))
                        (i32.store8 (local.get $text) (local.get $rep))
                        (i32.store (i32.const 0) (local.get $text))
                        (i32.store (i32.const 4) (local.get $length))
                        (i32.const 0)))
                (core instance $code (instantiate $code (with "host" (instance $host)) (with "heap" (instance $heap))))
                (type $thing (resource (rep i32) (dtor (core func $code "drop"))))
                (export $exported "thing" (type $thing))
                (core func $new (canon resource.new $thing))
                (core module $maker (import "" "new" (func $new (param i32) (result i32)))
                    (func (export "make") (param i32) (result i32) (call $new (local.get 0))))
                (core instance $maker (instantiate $maker (with "" (instance (export "new" (func $new))))))
                (func (export "make") (param "rep" u32) (result (own $exported)) (canon lift (core func $maker "make")))
                (func (export "name") (param "it" (borrow $exported)) (param "text" string) (result string)
                    (canon lift (core func $code "name") {options})))
            (instance $library (instantiate $library (with "test:park/host" (instance $imported))))
            (component $app {IMPORT_HOST} {HEAP}
                (import "library" (instance $library
                    (export "thing" (type $thing (sub resource)))
                    (export "make" (func (param "rep" u32) (result (own $thing))))
                    (export "name" (func (param "it" (borrow $thing)) (param "text" string) (result string)))))
                (alias export $library "thing" (type $thing))
                (core func $make (canon lower (func $library "make")))
                (core func $name (canon lower (func $library "name") {options}))
                (core func $drop (canon resource.drop $thing))
                (core module $code
                    (import "host" "tick" (func $tick))
                    (import "host" "echo" (func $echo (param i64) (result i64)))
                    (import "heap" "memory" (memory 1))
                    (import "" "make" (func $make (param i32) (result i32)))
                    (import "" "name" (func $name (param i32 i32 i32 i32)))
                    (import "" "drop" (func $drop (param i32)))
                    (data (i32.const 100) "?b")
                    (func (export "run") (local $first i32) (local $second i32)
                        (local.set $first (call $make (i32.const 65)))
                        (local.set $second (call $make (i32.const 66)))
                        (call $tick)
                        (call $drop (local.get $second))
                        (call $name (local.get $first) (i32.const 100) (i32.const 2) (i32.const 8))
                        (drop (call $echo (i64.load16_u (i32.load (i32.const 8)))))
                        (call $drop (local.get $first))))
                (core instance $code (instantiate $code (with "host" (instance $host)) (with "heap" (instance $heap))
                    (with "" (instance (export "make" (func $make)) (export "name" (func $name)) (export "drop" (func $drop))))))
                (func (export "run") (canon lift (core func $code "run"))))
            (instance $app (instantiate $app (with "test:park/host" (instance $imported)) (with "library" (instance $library))))
            (export "run" (func $app "run")))"#
    )
}

#[test]
fn strings_resources_and_destructors_cross_between_components() {
    echoes(
        &library_and_app(),
        &[66, 65, u16::from_le_bytes(*b"Ab").into(), 65],
    );
}

#[test]
fn two_instances_of_one_module_keep_their_own_state() {
    echoes(
        &format!(
            r#"(component {IMPORT_HOST}
            (core module $counter (import "host" "echo" (func $echo (param i64) (result i64)))
                (global $n (mut i64) (i64.const 0))
                (func (export "next") (global.set $n (call $echo (i64.add (global.get $n) (i64.const 1))))))
            (core instance $a (instantiate $counter (with "host" (instance $host))))
            (core instance $b (instantiate $counter (with "host" (instance $host))))
            (core module $main (import "a" "next" (func $a)) (import "b" "next" (func $b))
                (func (export "run") (call $a) (call $a) (call $b) (call $a)))
            (core instance $main (instantiate $main (with "a" (instance $a)) (with "b" (instance $b))))
            (func (export "run") (canon lift (core func $main "run"))))"#
        ),
        &[1, 2, 1, 3],
    );
}

#[test]
fn segments_that_follow_a_start_function_are_copied_after_it() {
    echoes(
        &format!(
            r#"(component {IMPORT_HOST}
            (core module $first (import "host" "echo" (func $echo (param i64) (result i64)))
                (memory (export "memory") 1) (table (export "table") 1 funcref) (start $start)
                (func $start
                    (drop (call $echo (i64.load (i32.const 0))))
                    (i64.store (i32.const 0) (i64.const 1))
                    (drop (call $echo (i64.extend_i32_u (ref.is_null (table.get (i32.const 0)))))))
                (func (export "run") (drop (call $echo (call_indirect (result i64) (i32.const 0))))))
            (core instance $first (instantiate $first (with "host" (instance $host))))
            (core module $second (import "first" "memory" (memory 1)) (import "first" "table" (table 1 funcref))
                (data (i32.const 0) "\05") (elem (i32.const 0) $read)
                (func $read (result i64) (i64.load (i32.const 0))))
            (core instance (instantiate $second (with "first" (instance $first))))
            (func (export "run") (canon lift (core func $first "run"))))"#
        ),
        &[0, 1, 5],
    );
}
