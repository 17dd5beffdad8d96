//! Finding runs, and looking at them.

use serde_json::json;

use crate::harness::*;

fn one_of_each_status(host: &Host) {
    host.script("succeeded", json!([{"edition": null}]))
        .succeeds();
    host.script("failed", json!([{"fail": "no stock"}]))
        .fails("no stock");
    host.script("snoozed", json!([{"until": "2090-01-01"}]))
        .killed_when_parked("snooze");
    let waits = json!([{"signal": "paid", "timeout_at": "2091-01-01"}]);
    host.script("waiting", waits).killed_when_parked("signal");
}

#[test]
fn list_shows_runs_newest_first_with_what_they_wait_for() {
    for host in Host::both() {
        let list = host.hibernal(&["runs", "list"]);
        assert_eq!(list.arg("--json").json(), json!([]));
        one_of_each_status(&host);
        let ids = |filter: &[&str]| each(&list.arg("--json").args(filter).json(), "id");
        let newest_first = json!(["waiting", "snoozed", "failed", "succeeded"]);
        assert_eq!(ids(&[]), newest_first);
        assert_eq!(each(&list.arg("--json").json(), "status"), newest_first);
        assert_eq!(ids(&["--status", "failed"]), json!(["failed"]));
        assert_eq!(
            ids(&["--workflow", "script", "--limit", "1"]),
            json!(["waiting"])
        );
        assert_eq!(ids(&["--workflow", "other"]), json!([]));

        let table = list.succeeds().stdout;
        let rows: Vec<_> = table.lines().collect();
        assert_eq!(rows.len(), 5);
        assert_contains(rows[1], "signal paid until 2091-01-01T00:00:00Z");
        assert_contains(rows[2], "snooze until 2090-01-01T00:00:00Z");
    }
}

#[test]
fn show_gives_the_result_the_failure_or_the_wait() {
    for host in Host::both() {
        one_of_each_status(&host);
        let show = |id| host.hibernal(&["runs", "show", id]);
        assert_contains(&show("succeeded").succeeds().stdout, r#"["original"]"#);
        assert_contains(&show("failed").succeeds().stdout, "[step-failed] no stock");
        assert_contains(&show("waiting").succeeds().stdout, "signal paid until 2091");
        show("nobody").fails("error[not-found]");

        let succeeded = host.show("succeeded");
        assert_eq!(succeeded["input"], json!([{"edition": null}]));
        assert_eq!(succeeded["result"], json!(["original"]));
        assert_eq!(succeeded["snapshot_bytes"], 0);
        let awaited = json!({"kind": "signal", "name": "paid", "until": "2091-01-01T00:00:00Z"});
        assert_eq!(host.show("waiting")["waiting_for"], json!([awaited]));
    }
}

#[test]
fn an_id_that_is_taken_gives_that_runs_result_or_a_conflict() {
    for host in Host::both() {
        let run = host.script("run", json!([{"random": null}]));
        let result = run.json();
        assert_eq!(run.json(), result);
        assert_eq!(host.run("run", &guests::script()).json(), result);
        host.script("run", json!([]))
            .fails("exists already, with another input");
        host.run("run", &guests::program("three_days"))
            .fails("exists already, as a run of script");
    }
}
