use serde_json::json;

use crate::harness::*;

#[test]
fn c2_f12_a_parent_gets_the_result_or_the_error_of_a_child_that_parked() {
    for mut server in Server::both() {
        let call =
            |input| json!({"steps": [{"start": "script", "input": input}, {"child": "$last"}]});
        let nested = json!([call(json!([{"event": "go"}]))]);
        server.start("run", json!([call(nested), call(json!([{"pause": "5ms"}, {"fail": "out of stock"}])), {"start": "nothing"}, {"child": "run"}]));
        wait_until("the grandchild parks", || {
            server.list("ancestor=run&status=waiting").len() == 2
        });
        server.crash();
        server.publish("go", None, json!("deep"));
        let result = server.result("run");
        assert_eq!(result[0][1]["data"][0][1]["data"][0]["data"], "deep");
        assert_eq!(result[1][1]["error"], "child-failed");
        assert_contains(text(&result[1][1]["message"]), "out of stock");
        assert_eq!(
            [&result[2]["error"], &result[3]["error"]],
            ["not-found", "not-found"]
        );
    }
}

#[test]
fn c2_f10_waits_in_a_loop_and_side_by_side_each_last_in_full() {
    for mut server in Server::both() {
        let side_by_side = json!([{"pause": "40ms", "hold": "a"}, {"signal": "go", "hold": "b"}, {"all": ["a", "b"], "timeout": "1h"}, {"wait": "a"}]);
        server.start(
            "run",
            json!([{"repeat": 3, "each": {"pause": "30ms"}}, {"steps": side_by_side}]),
        );
        server.until("run", "listens", |run| run["status"] == "waiting");
        server.crash();
        server.signal("run", "go");
        let result = server.result("run");
        items(&result[0])
            .iter()
            .for_each(|pause| assert_waited(pause, 30));
        assert_waited(&result[1][3], 40);
    }
}

#[test]
fn c4_a_latch_opens_when_all_its_children_have_ended() {
    for mut server in Server::both() {
        let launch = |input| json!({"start": "script", "group": "g", "input": input});
        server.start(
            "run",
            json!([
                {"children": "empty"},
                {"repeat": 20, "each": launch(json!([{"event": "go"}]))}, launch(json!([{"fail": "no"}])),
                {"children": "g", "timeout": "20ms"}, {"status": "patient"}, {"children": "g"},
            ]),
        );
        server.until("run", "waits again", |run| run["note"] == "patient");
        server.crash();
        server.publish("go", None, json!(7));
        let result = server.result("run");
        assert_eq!(
            (&result[0]["data"], &result[3]["error"]),
            (&json!([]), &json!("timed-out"))
        );
        let members = items(&result[5]["data"]);
        assert_eq!(each(&json!(members[..20]), "id"), result[1]);
        assert!(
            members[..20]
                .iter()
                .all(|member| member["result"][0]["data"] == 7)
        );
        assert_eq!(
            [&members[20]["status"], &members[20]["failure"]["message"]],
            ["failed", "no"]
        );
    }
}

#[test]
fn a_child_that_is_skipped_is_a_child_that_failed() {
    let server = Server::sqlite();
    server.deploy("single", "overlap = 'skip'");
    let start = json!({"start": "single", "key": "k", "input": [{"signal": "never"}]});
    server.start("run", json!([start, start, {"child": "$last"}]));
    assert_contains(text(&server.result("run")[2]["message"]), "it was skipped");
}

#[test]
fn c5_a_retryable_failure_parks_until_its_next_attempt() {
    for mut server in Server::both() {
        server.deploy("slow", "[retry]\nattempts = 2\ndelay = '1h'\njitter = 0");
        server.deploy(
            "quick",
            "[retry]\nattempts = 3\ndelay = '10ms'\nbackoff = 'linear'",
        );
        server.start_keyed("slow", "slow", "k", json!([{"flaky": 1}, {"about": null}]));
        let parked = server.parked("slow", "retry");
        assert_eq!(
            [&parked["status"], &parked["failure"]["message"]],
            ["snoozed", "try again"]
        );
        server.crash();
        assert_eq!(server.run("slow")["wake_at"], parked["wake_at"]);
        server.act("slow", "wake");
        assert_eq!(server.result("slow")[1]["attempt"], 2);

        let recording = json!([{"about": null}, {"increment": "attempts"}, {"flaky": 9}]);
        server.start_keyed("quick", "exhausted", "k", recording);
        server.start_keyed("quick", "final", "k", json!([{"fail": "for good"}]));
        assert_eq!(
            [
                &server.ended("exhausted", "failed")["attempt"],
                &server.ended("final", "failed")["attempt"]
            ],
            [3, 1]
        );
        assert_eq!(server.get("variables/attempts")["value"], 3);
        assert_eq!(
            server
                .timeline("exhausted")
                .matches("attempt: failed, and starts again")
                .count(),
            2
        );
    }
}
