//! Compiling, and the cache of compiled code.

use std::fs;

use serde_json::json;

use crate::harness::*;

/// A command whose one function is long, and has this many live values throughout.
fn command(values: usize, rounds: usize) -> Vec<u8> {
    let step = |at: usize| {
        let (one, other) = (at % values, (at * 7 + 1) % values);
        format!(
            "(if (local.get {one}) (then (local.set {other} (i32.add (local.get {other}) (i32.load (local.get {one}))))))"
        )
    };
    let wat = format!(
        r#"(component (core module $code (memory 1) (func (export "run") (result i32) (local {})
                (local.set 0 (i32.load (i32.const 0))) (loop {} (br_if 0 (local.get 0))) (i32.const 0)))
            (core instance $code (instantiate $code))
            (func $run (result (result)) (canon lift (core func $code "run")))
            (instance (export "wasi:cli/run@0.2.0") (export "run" (func $run))))"#,
        "i32 ".repeat(values),
        String::from_iter((0..values * rounds).map(step))
    );
    wat::parse_str(wat).unwrap()
}

/// With a cache of its own.
fn host() -> Host {
    let host = Host::sqlite();
    fs::remove_file(host.data().join("compiled")).unwrap();
    host
}

#[test]
fn an_upload_that_is_slow_or_greedy_to_compile_is_refused_and_the_server_goes_on() {
    let slow = command(5000, 10);
    for (limit, cause) in [
        ("--max-compile-time=1s", "more than 1 s of CPU time"),
        ("--max-compile-memory=200", "more than 200 MiB of memory"),
    ] {
        let server = Server::bare(host(), &[limit]);
        server
            .api("PUT", "workflows/slow")
            .body(slow.clone())
            .refused(400, "compile-limit", cause);
        assert!(server.process().peak_resident_bytes() < 150 * MIB);
        server
            .api("PUT", "workflows/quick")
            .body(command(1, 1))
            .ok();
        assert_eq!(server.host.count("programs"), 1);
    }
}

#[test]
fn compiled_code_that_this_host_did_not_make_of_this_module_is_never_loaded() {
    let (ours, theirs) = (host(), host());
    fs::remove_file(theirs.data().join("compiled.key")).unwrap();
    // Gives the code's file, and its signature's.
    let compile = |host: &Host, name: &str, component: Vec<u8>| {
        fs::write(host.path(name), component).unwrap();
        let deployed = host
            .hibernal(&["deploy", "--json"])
            .arg(host.path(name))
            .json();
        let files = fs::read_dir(host.data().join("compiled"))
            .unwrap()
            .map(|file| file.unwrap().path());
        let mut files = Vec::from_iter(files.filter(|file| {
            file.to_str()
                .unwrap()
                .contains(text(&deployed["workflow"]["version"]))
        }));
        files.sort();
        files
    };
    let own = compile(&ours, "own.wasm", command(1, 1));
    let (sound, other) = (
        fs::read(&own[0]).unwrap(),
        compile(&ours, "other.wasm", command(2, 1)),
    );
    let foreign = compile(&theirs, "other.wasm", command(2, 1));
    for (number, planted) in [other, foreign].iter().enumerate() {
        (0..2).for_each(|part| _ = fs::copy(&planted[part], &own[part]).unwrap());
        assert!(fs::read(&own[0]).unwrap() != sound);
        ours.run(&number.to_string(), &ours.path("own.wasm"))
            .input(json!(null))
            .succeeds();
        assert!(
            fs::read(&own[0]).unwrap() == sound,
            "it was not compiled again"
        );
    }
}
