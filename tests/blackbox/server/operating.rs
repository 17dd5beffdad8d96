use serde_json::{Value, json};

use crate::harness::*;

fn ids(server: &Server, query: &str) -> Vec<String> {
    let mut ids: Vec<_> = server
        .list(query)
        .iter()
        .map(|run| text(&run["id"]).to_owned())
        .collect();
    ids.sort();
    ids
}

#[test]
fn o1_o2_f6_f9_parked_runs_are_listed_and_outlast_a_stop() {
    for mut server in Server::both() {
        let waits = [("days", "25d"), ("more-days", "50d"), ("years", "520w")];
        for (id, length) in waits {
            server.start(id, json!([{"pause": length}]));
        }
        server.start("listener", json!([{"event": "paid", "timeout": "1h"}]));
        server.start("done", json!([]));
        server.start("broken", json!([{"fail": "no"}]));
        let before = waits.map(|(id, _)| server.parked(id, "pause"));
        server.parked("listener", "event paid");
        server.ended("broken", "failed");
        let process = server.take_process();
        process.terminate();
        process.succeeds();
        server.start_again();

        assert_eq!(waits.map(|(id, _)| server.run(id)), before);
        assert_eq!(before[0]["waiting_for"][0]["until"], before[0]["wake_at"]);
        assert_eq!(
            ids(&server, "status=snoozed"),
            ["days", "more-days", "years"]
        );
        assert_eq!(
            ["waiting", "succeeded", "failed"].map(|it| ids(&server, &format!("status={it}"))),
            [["listener"], ["done"], ["broken"]]
        );
        assert!(server.run("listener")["waiting_for"][0]["until"].is_string());
    }
}

#[test]
fn o3_wake_moves_pauses_and_snoozes_and_nothing_else() {
    for mut server in Server::both() {
        let child = json!({"start": "script", "input": [{"start": "script", "input": [{"pause": "1d"}]}, {"pause": "1d"}]});
        server.start(
            "parent",
            json!([child, {"pause": "1d"}, {"signal": "go"}, {"pause": "1d"}]),
        );
        server.start("snoozer", json!([{"until": "2100-01-01"}]));
        server.start("sleeper", json!([{"sleep_ms": 86_400_000}]));
        server.start("listener", json!([{"signal": "go", "timeout": "1d"}]));
        wait_until("all are parked", || {
            server.list("status=snoozed").len() == 5
        });
        server.parked("listener", "signal go");
        server.crash();

        assert_eq!(
            [server.act("listener", "wake"), server.act("parent", "wake")],
            [0, 1]
        );
        server.parked("parent", "signal go");
        assert_eq!(
            server
                .host
                .hibernal(&["runs", "wake", "parent", "--descendants"])
                .succeeds()
                .stdout,
            "woke 2 runs\n"
        );
        wait_until("the descendants end", || {
            server.list("status=succeeded").len() == 2
        });
        assert_eq!(
            server
                .post("actions/wake", json!({"filter": {"workflow": "script"}}))
                .ok()["changed"],
            2
        );
        for id in ["snoozer", "sleeper"] {
            server.result(id);
        }
        server.signal("parent", "go");
        server.parked("parent", "pause");
        server.crash();
        assert_eq!(
            server.act("parent", "wake"),
            1,
            "an earlier wake does not reach this pause"
        );
        assert_eq!(server.run("listener")["status"], "waiting");
    }
}

#[test]
fn o4_f13_cancel_lets_a_run_clean_up_and_stops_its_children_timers_and_links() {
    for mut server in Server::both() {
        let child =
            |detached: &str| json!({"start": "script", "input": [{"pause": "1d"}], detached: true});
        let all =
            json!({"all": [{"resume": "l"}, {"pause": "1d"}, {"child": "$last"}], "timeout": "2d"});
        server.start("run", json!([child("detached"), child("follows"), {"mint": "l"}, all, {"signal": "refunded"}]));
        server.start("sleeper", json!([{"guarded": [{"sleep_ms": 86_400_000}]}]));
        wait_until("all are parked", || {
            server.list("status=snoozed").len() == 3
        });
        assert_eq!(
            [server.act("run", "cancel"), server.act("sleeper", "cancel")],
            [2, 1]
        );
        server.crash();

        server.parked("run", "signal refunded");
        Web::post(&server.label("run", "l"), json!(1)).refused(410, "link-spent", "cancelled");
        server.signal("run", "refunded");
        let result = server.ended("run", "cancelled")["result"].take();
        assert_eq!(
            (&result[3]["error"], &result[4]["error"]),
            (&json!("cancelled"), &Value::Null)
        );
        server.ended(text(&result[1]), "cancelled");
        assert_eq!(server.run(text(&result[0]))["status"], "snoozed");
        server.ended("sleeper", "halted");
        server
            .api("POST", "runs/run/actions/cancel")
            .refused(409, "run-ended", "was cancelled");
    }
}

#[test]
fn o4_halt_is_for_good_and_ends_a_cancel_that_takes_too_long() {
    for mut server in Server::both() {
        server.deploy("brief", "grace = '50ms'");
        server.start_keyed(
            "brief",
            "stubborn",
            "k",
            json!([{"repeat": 3, "each": {"signal": "never"}}]),
        );
        server.start(
            "run",
            json!([{"start": "script", "input": [{"event": "e"}]}, {"mint": "l"}, {"resume": "l"}]),
        );
        wait_until("all are parked", || {
            server.list("status=waiting").len() == 3
        });
        server.act("stubborn", "cancel");
        server
            .host
            .hibernal(&["runs", "halt", "run"])
            .fails("nothing was changed");
        assert_eq!(
            server
                .host
                .hibernal(&["runs", "halt", "run", "--yes"])
                .succeeds()
                .stdout,
            "halted 2 runs\n"
        );
        server.crash();
        server.ended("stubborn", "halted");
        Web::post(&server.label("run", "l"), json!(1)).refused(410, "link-spent", "cancelled");
        assert_eq!(server.publish("e", None, json!(1))["resumed"]["count"], 0);
        server
            .api("POST", "runs/run/actions/retry")
            .refused(409, "conflict", "has not failed");
        assert_eq!(
            server
                .host
                .count("runs WHERE status = 'halted' AND snapshot IS NULL"),
            3
        );
    }
}

#[test]
fn retry_goes_on_from_the_last_wait_and_from_the_top_only_when_told() {
    for server in Server::both() {
        server.start(
            "run",
            json!([{"increment": "starts"}, {"signal": "go"}, {"trap_unless": "fixed"}]),
        );
        server.signal("run", "go");
        assert_eq!(server.ended("run", "failed")["failure"]["code"], "trap");
        server.put("variables/fixed", json!({"value": true}));
        server.act("run", "retry");
        assert_eq!(server.result("run")[0], 1);

        server.start("returned", json!([{"increment": "starts"}, {"flaky": 1}]));
        server.ended("returned", "failed");
        server.api("POST", "runs/returned/actions/retry").refused(
            409,
            "conflict",
            "from the start",
        );
        server
            .host
            .hibernal(&["runs", "retry", "--from-start", "--status", "failed"])
            .succeeds();
        assert_eq!(server.result("returned")[0], 3);
    }
}

#[test]
fn o5_a_disabled_workflow_keeps_its_runs_and_resumes_the_overdue_when_enabled() {
    for mut server in Server::both() {
        server.deploy("w", "[retry]\ndelay = '1h'");
        server.start_keyed("w", "parked", "1", json!([{"signal": "go"}]));
        server.start_keyed("w", "retrying", "2", json!([{"flaky": 1}]));
        server.parked("parked", "signal go");
        server.parked("retrying", "retry");
        server
            .host
            .hibernal(&["workflows", "disable", "w"])
            .succeeds();
        server
            .post("runs", json!({"workflow": "w"}))
            .refused(409, "workflow-inactive", "disabled");
        assert_eq!(
            server.ended("retrying", "failed")["failure"]["code"],
            "workflow-inactive"
        );
        server.signal("parked", "go");
        server.until("parked", "is set aside", |run| run["wake_at"].is_null());
        server.crash();
        assert_eq!(server.run("parked")["status"], "waiting");
        server
            .host
            .hibernal(&["workflows", "enable", "w"])
            .succeeds();
        server.result("parked");
        server.act("retrying", "retry");
        server.result("retrying");
    }
}

#[test]
fn o6_a_paused_workflow_starts_nothing_and_its_waits_go_on() {
    for mut server in Server::both() {
        server.deploy("w", "[[trigger.event]]\nevent = 'go'");
        server.start_keyed("w", "run", "k", json!([{"event": "go"}]));
        server.parked("run", "event go");
        server.put("workflows/w/state", json!({"state": "paused"}));
        server.crash();
        server
            .post("runs", json!({"workflow": "w"}))
            .refused(409, "workflow-inactive", "paused");
        assert_contains(
            text(&server.publish("go", None, json!(1))["unmatched"][0]["reason"]),
            "paused",
        );
        server.result("run");
        assert_eq!(server.host.count("runs"), 1);
    }
}

#[test]
fn o9_a_status_and_labels_are_read_and_searched_without_a_wake() {
    for mut server in Server::both() {
        for (id, status) in [("42", "At the Depot"), ("43", "packing 100%")] {
            let script = json!([{"status": status}, {"tag": "order", "value": id}, {"tag": "gone", "value": "x"}, {"tag": "gone"}, {"pause": "1d"}]);
            server.start_keyed("script", id, &format!("key {id}"), script);
            server.parked(id, "pause");
        }
        server.crash();
        for query in [
            "label=order=42",
            "note=depot",
            "key=key+42",
            "label=order&note=the+d",
        ] {
            assert_eq!(ids(&server, query), ["42"], "{query}");
        }
        assert_eq!(
            [ids(&server, "note=%25"), ids(&server, "label=gone")],
            [vec!["43"], vec![]]
        );
        let run = server.run("42");
        assert_eq!(
            (&run["note"], &run["labels"], &run["parks"]),
            (&json!("At the Depot"), &json!({"order": "42"}), &json!(1))
        );
    }
}

#[test]
fn f5_runs_finish_on_their_version_through_a_deploy_a_rollback_and_a_delete() {
    for mut server in Server::both() {
        let script = json!([{"event": "go"}, {"edition": null}]);
        server.start("old", script.clone());
        server.deploy_file("script", &guests::revised_script());
        server.start("new", script.clone());
        server
            .host
            .hibernal(&["workflows", "rollback", "script"])
            .succeeds();
        server.start("back", script);
        server.post("workflows/script/rollback", json!({})).refused(
            409,
            "conflict",
            "no earlier version",
        );
        server.api("DELETE", "workflows/script").gives(204);
        server.post("runs", json!({"workflow": "script"})).refused(
            404,
            "not-found",
            "no workflow script",
        );
        assert_eq!(server.get("workflows")["items"], json!([]));
        server.crash();
        server.publish("go", None, json!(null));
        let [old, new, back] = ["old", "new", "back"].map(|id| server.result(id)[1].take());
        assert!(new == "revised" && old != new && back == old);
    }
}

#[test]
fn the_timeline_tells_a_runs_story() {
    let (server, mock) = (Server::sqlite(), Mock::echo());
    server.start(
        "run",
        json!([{"log": "hello"}, {"http": mock.url("/?key=hidden")}, {"signal": "go"}]),
    );
    server.parked("run", "signal go");
    server.signal("run", "go");
    server.result("run");
    let timeline = server.timeline("run");
    let streams: Vec<_> = timeline
        .lines()
        .map(|line| line.split(':').next().unwrap())
        .collect();
    assert_eq!(
        streams,
        [
            "started", "info", "parked", "request", "woke", "parked", "woke", "ended"
        ],
        "{timeline}"
    );
    for part in [
        "parked: signal go; saved ",
        "woke: signal go",
        "request: GET http://127.0.0.1:",
    ] {
        assert_contains(&timeline, part);
    }
    assert!(!timeline.contains("hidden"));
}

#[test]
fn a_retry_does_not_take_a_key_that_another_run_holds() {
    for server in Server::both() {
        server.deploy("single", "overlap = 'skip'");
        server.start_keyed("single", "first", "k", json!([{"fail": "no"}]));
        server.ended("first", "failed");
        server.start_keyed("single", "second", "k", json!([{"signal": "go"}]));
        server
            .api("POST", "runs/first/actions/retry-from-start")
            .refused(409, "conflict", "another run has the key");
        server.signal("second", "go");
        server.result("second");
        assert_eq!(server.act("first", "retry-from-start"), 1);
    }
}
