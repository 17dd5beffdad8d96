//! New code, while runs are parked on the old.

use std::fs;

use serde_json::json;

use crate::harness::*;

#[test]
fn f5_a_run_finishes_on_the_code_that_it_began_with() {
    for host in Host::both() {
        let (file, script) = (
            host.path("step.wasm"),
            json!([{"pause": "1d"}, {"edition": null}]),
        );
        let run = |id| host.run(id, &file).input(&script);
        fs::copy(guests::script(), &file).unwrap();
        run("old").killed_when_parked("pause");
        let version = host.show("old")["version"].take();

        // Neither the file nor the compiled code is left, so the database alone has the old code.
        fs::copy(guests::revised_script(), &file).unwrap();
        assert_eq!(run("new").skip_time().json()[1], "revised");
        fs::remove_file(host.data().join("compiled")).unwrap();
        let finished = run("old").skip_time().succeeds();
        assert_eq!(finished.json()[1], "original");
        assert_contains(
            &finished.stderr,
            "it stays on the code that it started with",
        );
        assert_eq!(host.show("old")["version"], version);
        assert_ne!(host.show("new")["version"], version);
    }
}

#[test]
fn a_handover_moves_to_the_newest_code_with_its_signals_and_without_its_files() {
    for host in Host::both() {
        let script = json!([
            {"write": "notes", "text": "old"},
            {"signal": "upgrade"},
            {"guarded": [{"handover": [{"edition": null}, {"signal": "kept"}, {"list": "."}]}]},
        ]);
        let process = host
            .script("run", script.clone())
            .spawn()
            .parked("signal upgrade");
        host.run("deploys", &guests::revised_script()).succeeds();
        host.signal("run", "kept", 7);
        host.signal("run", "upgrade", 0);
        let finished = process.succeeds();
        let got = finished.json();
        assert_eq!(
            [&got[0], &got[1]["data"], &got[2]],
            [&json!("revised"), &json!(7), &json!([])]
        );
        assert!(!finished.stderr.contains("guard"));

        let shown = host.show("run");
        assert_eq!(shown["handovers"], 1);
        assert_eq!(shown["version"], host.show("deploys")["version"]);
        assert_eq!(host.script("run", script).json(), got);
    }
}
