//! The call stack of a parked run, the inbox, and users' text on a terminal.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_parked_run_shows_its_call_stack_by_name() {
    let mut server = Server::sqlite();
    server.start("run", json!([{"signal": "go"}]));
    server.parked("run", "signal go");
    server.crash();
    let stack = server.get("runs/run/stack");
    let frames: Vec<_> = items(&stack["frames"]).iter().map(text).collect();
    assert_eq!(stack["depth"], frames.len());
    assert!(frames[0].starts_with("hibernal:workflow/"), "{frames:?}");
    assert!(
        frames.iter().any(|name| name.contains("script::")),
        "{frames:?}"
    );
    let shown = server
        .host
        .hibernal(&["runs", "show", "run"])
        .succeeds()
        .stdout;
    assert_contains(&shown, "parked in");
    frames.iter().for_each(|name| assert_contains(&shown, name));
    server.signal("run", "go");
    server.result("run");
    assert_eq!(
        server.get("runs/run/stack"),
        json!({"frames": [], "depth": 0})
    );
}

#[test]
fn the_inbox_holds_what_runs_wait_for_and_takes_the_answers() {
    for server in Server::both() {
        let ask = |who| json!({"mint": "ship", "approver": who, "label": who, "title": "Ship it?"});
        let form = json!({"mint": "f", "fields": {"age": "integer"}});
        server.start("run", json!([ask("ada"), ask("bo"), form, {"mint": "hook"}, {"resume": "ship", "timeout": "1h"}, {"resume": "f"}, {"resume": "hook"}]));
        server.parked("run", "link ship");
        let first = server.get("inbox?limit=1");
        let second = server.get(&format!("inbox?limit=1&cursor={}", text(&first["next"])));
        assert_eq!(second["next"], json!(null));
        let asked = [&first["items"][0], &second["items"][0]];
        let mut approvers = asked.map(|it| text(&it["approver"]));
        approvers.sort_unstable();
        assert_eq!(approvers, ["ada", "bo"]);
        assert!(
            asked[0]["title"] == "Ship it?" && asked[0]["until"].is_string(),
            "{first}"
        );

        let answer =
            |id: &serde_json::Value, body| server.post(&format!("inbox/{}", text(id)), body);
        answer(&asked[0]["id"], json!({})).refused(400, "invalid-input", "`approved`");
        answer(
            &asked[0]["id"],
            json!({"approved": true, "comment": "fine"}),
        )
        .gives(204);
        answer(&asked[1]["id"], json!({"approved": false})).refused(
            410,
            "link-spent",
            "already been used",
        );
        server.parked("run", "link f");
        let form = server.get("inbox")["items"][0]["id"].take();
        answer(&form, json!({"age": "old"})).refused(
            400,
            "invalid-input",
            "age: Enter a whole number",
        );
        answer(&form, json!({"age": 36})).gives(204);

        // A callback may have a password of its own, so the inbox neither lists nor answers it.
        server.parked("run", "link hook");
        assert_eq!(server.get("inbox")["items"], json!([]));
        let hook = &server
            .host
            .sql("SELECT hash FROM links WHERE closed IS NULL")[0][0];
        answer(&json!(hook), json!({"approved": true})).refused(
            404,
            "not-found",
            "no such approval",
        );
        Web::post(&server.label("run", "hook"), json!({})).ok();
        let result = server.result("run");
        let audit = server.get("audit");
        let approval = items(&audit["items"])
            .iter()
            .find(|it| it["action"] == "approve");
        assert_contains(
            text(&approval.unwrap()["actor"]),
            text(&server.get("me")["token"]["id"]),
        );
        assert!(
            text(&result[4]["data"]["approver"]).starts_with("token:"),
            "{result}"
        );
        assert_eq!(
            (&result[4]["data"]["comment"], &result[5]["data"]),
            (&json!("fine"), &json!({"age": 36}))
        );
    }
}

#[test]
fn markup_and_controls_reach_a_terminal_as_text() {
    let server = Server::sqlite();
    let nasty = "<b>\u{1b}]0;title\u{7}\u{9b}2J\r\u{202e}x";
    let script =
        json!([{"log": nasty}, {"print": nasty}, {"status": "<i>\u{202e}note"}, {"fail": nasty}]);
    server.start_keyed("script", "run", "<i>\u{202e}key", script);
    server.ended("run", "failed");
    for command in [
        &["runs", "list"][..],
        &["runs", "show", "run"],
        &["runs", "logs", "run"],
    ] {
        let shown = server.host.hibernal(command).succeeds().stdout;
        assert!(
            !shown.contains(|it: char| it == '\u{202e}' || (it.is_control() && it != '\n')),
            "{shown:?}"
        );
        assert_contains(
            &shown,
            if command[1] == "list" {
                r"<i>\u{202e}key"
            } else {
                r"<b>\u{1b}]0;title\u{7}\u{9b}2J\r\u{202e}x"
            },
        );
    }
}
