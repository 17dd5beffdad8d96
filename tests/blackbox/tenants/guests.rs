//! Guests that mean harm, beside another tenant's run that must not notice.

use serde_json::json;

use super::{outcome, tenant};
use crate::harness::*;

#[test]
fn a_hostile_guest_is_stopped_with_a_clear_error() {
    let server = Server::on(Host::sqlite(), &["--max-cpu", "2s", "--max-memory", "64"]);
    server.start("bystander", json!([{"signal": "go"}]));
    let hostile = tenant(&server, "hostile", json!({"live_runs": 50}));
    for (id, script, code) in [
        ("spins", json!([{"spin": null}]), "cpu-limit"),
        (
            "allocates",
            json!([{"repeat": 100_000, "each": {"allocate_mib": 1}}]),
            "memory-limit",
        ),
    ] {
        hostile.start(id, script);
        assert_eq!(hostile.ended(id, "failed")["failure"]["code"], code);
    }

    hostile.start(
        "floods",
        json!([{"repeat": 300, "each": {"log": ["x", 100_000]}}]),
    );
    hostile.result("floods");
    assert_contains(&hostile.timeline("floods"), "bytes of log were dropped");

    let key = server.host.data().join("key");
    let escapes = outcome(
        &hostile,
        json!([{"read": key}, {"read": "../key"}, {"write": "../escaped"}, {"link": "out", "to": key}]),
    );
    assert!(
        items(&escapes).iter().all(|it| it["error"].is_string()),
        "{escapes}"
    );

    let child = json!({"start": "script", "input": [{"signal": "never"}]});
    let spawned = outcome(
        &hostile,
        json!([{"repeat": 200, "each": {"steps": [child, {"checkpoint": null}]}}]),
    );
    assert_contains(
        text(&spawned[0][199][0]["message"]),
        "quota of 50 live runs",
    );
    assert!(
        (45..60).contains(
            &server
                .host
                .count("runs WHERE parent IS NOT NULL AND ended_at IS NULL")
        )
    );

    server.signal("bystander", "go");
    server.result("bystander");
}

#[test]
fn a_workflow_that_starts_itself_without_end_stops_at_the_depth_limit() {
    let server = Server::bare(Host::sqlite(), &[] as &[&str]);
    server.deploy_plainly("again", "steps: [{start: again}]");
    server.post("runs", json!({"workflow": "again"})).ok();
    wait_until("one fails", || !server.list("status=failed").is_empty());
    assert_contains(
        text(&server.list("status=failed")[0]["failure"]["message"]),
        "nested 32 deep",
    );
    assert_eq!(server.list("").len(), 33);
}
