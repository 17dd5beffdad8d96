//! What cannot be deployed, and what fails as it runs. Each gets a clear error, and harms no other run.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::harness::*;

/// Does these things beside a run that is parked in another process, and that then goes on.
fn beside_another_run(host: &Host, things: impl FnOnce()) {
    let script = json!([{"random": null}, {"signal": "go"}]);
    let process = host.script("bystander", script).spawn().parked("signal go");
    let before = host.show("bystander");
    things();
    assert_eq!(host.show("bystander"), before);
    host.signal("bystander", "go", 1);
    let finished = process.succeeds();
    assert_contains(&finished.stderr, &format!("drew {}", finished.json()[0]));
}

#[test]
fn check_and_run_refuse_what_is_not_a_step() {
    let whole = fs::read(guests::script()).unwrap();
    let built = |folder| fs::read(guests::plugin(folder)).unwrap();
    let cases = [
        (Vec::new(), "not WebAssembly"),
        (b"print('hello')\n".to_vec(), "not WebAssembly"),
        (b"\0asm\x01\0\0\0".to_vec(), "not a component"),
        (whole[..whole.len() / 2].to_vec(), "truncated"),
        (whole[..whole.len() - 1].to_vec(), "truncated"),
        (built("composed/inner"), "wrong world"),
        (built("composed/outer"), "imports \"test:composed/tallies"),
    ];
    for host in Host::both() {
        beside_another_run(&host, || {
            // Under the name of the other run's workflow, which must stay as it is.
            let file = host.path("script.wasm");
            for (bytes, cause) in &cases {
                fs::write(&file, bytes).unwrap();
                for call in [hibernal(&["check"]).arg(&file), host.run("bad", &file)] {
                    let refused = call.fails(cause);
                    assert_contains(&refused.stderr, "error[invalid-component]");
                    assert_eq!(refused.stdout, "");
                }
            }
            host.run("bad", Path::new("no-such.wasm"))
                .fails("cannot read no-such.wasm");
            assert_eq!([host.count("runs"), host.count("programs")], [1, 1]);
        });
    }
}

#[test]
fn a_trap_a_loop_recursion_or_greed_fails_only_its_own_run() {
    let cases = [
        (json!({"trap": "out of luck"}), "trap", "out of luck"),
        (
            json!({"spin": null}),
            "cpu-limit",
            "computed for more than 200ms",
        ),
        (json!({"recurse": null}), "stack-limit", "endless recursion"),
        (
            json!({"allocate_mib": 64}),
            "memory-limit",
            "more than 32 MiB",
        ),
        (json!({"fail": "no stock"}), "step-failed", "no stock"),
    ];
    for host in Host::both() {
        beside_another_run(&host, || {
            for (operation, code, cause) in &cases {
                let run = host.script(code, json!([{"pause": "1ms"}, operation]));
                let run = run.args(&["--max-cpu", "200ms", "--max-memory", "32"]);
                let failed = run.fails(&format!("error[{code}]: run {code} failed"));
                assert_contains(&failed.stderr, cause);
                assert_eq!(failed.stdout, "");
                let shown = host.show(code);
                assert_eq!(
                    [&shown["status"], &shown["failure"]["code"]],
                    ["failed", code]
                );
                assert!(
                    integer(&shown["snapshot_bytes"]) > 0,
                    "its last park is kept"
                );
            }
        });
    }
}

#[test]
fn a_checkpoint_renews_the_cpu_budget() {
    let lap = json!({"steps": [{"compute_ms": 100}, {"checkpoint": null}]});
    let host = Host::sqlite();
    let run = host.script("run", json!([{"repeat": 8, "each": lap}]));
    run.args(&["--max-cpu", "300ms"]).succeeds();
    assert_eq!(host.show("run")["parks"], 8);
}

#[test]
fn check_says_what_a_good_component_is_and_asks_for() {
    let check = |component| hibernal(&["check"]).arg(component).succeeds().stdout;
    let step = check(guests::revised_script());
    assert_contains(&step, "is a step that can be deployed");
    assert_contains(&step, "imports hibernal:workflow/await");
    assert_contains(&step, "asks for --allow-http 127.0.0.1");
    assert_contains(&check(guests::program("three_days")), "is a command");
}
