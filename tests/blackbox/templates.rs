//! A new user's first commands.

use std::fs;

use serde_json::json;

use crate::harness::*;

const COMPILING: &str = "compiling the component";

#[test]
fn the_first_example_builds_parks_out_of_memory_and_prints_its_result() {
    let host = Host::sqlite();
    let example = guests::source("plugins/examples/hello-rust");
    let finished = host.hibernal(&["run"]).arg(example).succeeds();
    assert_eq!(
        finished.json(),
        json!({"greeting": "Hello, world!", "laps": [1, 2]})
    );
    assert_contains(&finished.stderr, "dropped the instance from memory");
}

in_each_language!(new_then_run_works_and_a_restart_compiles_nothing);

fn new_then_run_works_and_a_restart_compiles_nothing(language: &str) {
    let host = Host::sqlite();
    let (plugin, compiled) = (host.path("my plugin"), host.data().join("compiled"));
    fs::remove_file(&compiled).unwrap();
    fs::create_dir(&plugin).unwrap();
    hibernal(&["new", "--lang", language])
        .arg(&plugin)
        .succeeds();

    let run = |id| {
        host.run(id, &plugin)
            .input(json!({"name": "Ada"}))
            .skip_time()
    };
    let compiled_at = || {
        let files = fs::read_dir(&compiled).unwrap();
        Vec::from_iter(files.map(|file| file.unwrap().metadata().unwrap().modified().unwrap()))
    };
    let (first, first_compiled_at) = (run("first").succeeds(), compiled_at());
    assert_eq!(first.json()["greeting"], "Hello, Ada!");
    assert_contains(&first.stderr, COMPILING);
    assert!(integer(&host.show("first")["parks"]) >= 2);

    let second = run("second").succeeds();
    assert_eq!(second.stdout, first.stdout);
    assert!(
        !second.stderr.to_lowercase().contains("compiling"),
        "{second:?}"
    );
    assert_eq!(compiled_at(), first_compiled_at);
}
