//! Runs parked in each kind of wait, and what resumes them. A released fixture holds the
//! former, so add runs only together with a new fixture.

use serde_json::{Value, json};

use crate::harness::*;

const LONG: &str = "36500d";
const MANIFEST: &str = "[retry]\nattempts = 2\ndelay = '1h'\njitter = 0\n[trigger.webhook]";
/// Parked in five branches at once.
const FILE: &str = r#"name: flow
steps:
  - set: {kept: 7}
  - parallel:
      - - wait: 36500d
      - - id: told
          wait: {signal: go}
      - - id: child
          run: script
          with: [{event: broadcast}]
      - - id: items
          for_each: [1, 2]
          concurrency: 2
          do:
            - wait: {signal: item}
          collect: "{{ item * vars.kept }}"
  - return: {items: "{{ steps.items }}", child: "{{ steps.child }}"}
"#;

/// The server's mail server must be stopped. The mock holds a POST for as long as it is kept.
pub fn park(server: &Server) -> Mock {
    let (answering, holding) = (Mock::start(|_| Reply::ok("abcdef")), Mock::echo());
    holding.hold();
    server.deploy("script", MANIFEST);
    server.put("secrets/password", json!({"value": "sesame"}));
    let go = json!({"signal": "go"});
    let child = json!({"start": "script", "group": "kids", "input": [{"event": "broadcast"}]});
    let link = |mint: Value| json!([mint, {"resume": "link"}]);
    let runs = [
        ("pause", "pause", json!([{"pause": LONG}])),
        ("overdue", "pause", json!([{"pause": "10m"}])),
        (
            "snooze",
            "snooze",
            json!([{"until": "2200-01-01T00:00:00Z"}]),
        ),
        (
            "sleep",
            "sleep",
            json!([{"sleep_ms": 36500 * DAY}, {"edition": null}]),
        ),
        ("retry", "retry", json!([{"flaky": 1}, {"about": null}])),
        (
            "signal",
            "signal go",
            json!([go, {"signal": "early"}, {"secret_reversed": "password"}]),
        ),
        (
            "event",
            "event paid",
            json!([{"event": "paid", "filter": "event.sum > 5"}]),
        ),
        (
            "any",
            "",
            json!([{"any": [{"pause": LONG}, go], "timeout": LONG}]),
        ),
        (
            "all",
            "",
            json!([{"all": [{"event": "broadcast"}, go], "timeout": LONG}]),
        ),
        ("variable", "variable", json!([{"change": "rate"}])),
        (
            "receipt",
            "receipt",
            json!([{"track": "letter"}, {"receipt": "letter"}]),
        ),
        ("callback", "link", link(json!({"mint": "link"}))),
        (
            "approval",
            "link",
            link(json!({"mint": "link", "approver": "ada"})),
        ),
        (
            "form",
            "link",
            link(json!({"mint": "link", "fields": {"age": "integer"}})),
        ),
        ("child", "child", json!([child, {"child": "$last"}])),
        ("latch", "", json!([child, child, {"children": "kids"}])),
        (
            "asked",
            "signal go",
            json!([go, {"signal": "ask", "hold": "q"}, {"wait": "q"}, {"reply": "q", "value": 42}]),
        ),
        ("asking", "", json!([{"ask": "asked", "data": 1}])),
        (
            "post",
            "",
            json!([{"http": holding.url("/"), "method": "POST"}]),
        ),
        ("mail", "", json!([{"mail": ["a@example.com"]}])),
        (
            "body",
            "signal go",
            json!([{"start_get": answering.url("/")}, {"read_body": 2}, go, {"read_body": 9}]),
        ),
        (
            "file",
            "signal go",
            json!([{"write": "notes", "text": ["kept", 9000]}, go, {"read": "notes"}]),
        ),
        ("holder", "signal go", json!([go])),
    ];
    for (id, waiting_for, script) in runs {
        server.start_keyed("script", id, id, script);
        server.parked(id, waiting_for);
        server.until(id, "parks", |run| run["status"] != "running");
    }
    server
        .api("PUT", "workflows/flow?allow_start=script")
        .body(FILE)
        .ok();
    server.start_keyed("flow", "flow", "flow", Value::Null);
    server.parked("flow", "");
    let queued = json!({"workflow": "script", "id": "turn", "key": "holder", "overlap": "queue", "input": "mine"});
    assert_eq!(server.post("runs", queued).ok()["outcome"], "queued");
    server.start("failed", json!([go, {"trap_unless": "mended"}]));
    server.signal("failed", "go");
    server.ended("failed", "failed");
    server
        .post(
            "runs/signal/signals",
            json!({"name": "early", "payload": 7}),
        )
        .ok();
    let hook = server.get("workflows/script")["webhook_url"].take();
    server.put("variables/hook", json!({"value": hook}));
    wait_until("all have parked", || {
        server.list("status=running").is_empty()
    });
    holding.wait_for_requests(1);
    holding
}

/// Starts a server on what has been restored, and ends every run.
pub fn resume(host: Host) {
    let smtp = Smtp::running();
    let server = Server::bare(host, &smtp.args());
    // The server that minted a URL had another address.
    let here = |url: &str| format!("{}{}", server.url, url::Url::parse(url).unwrap().path());
    let link = |id| here(&server.label(id, "link"));

    for id in ["pause", "overdue", "snooze", "sleep", "retry", "flow"] {
        server
            .post("actions/wake", json!({"filter": {"key": id}}))
            .ok();
    }
    for id in [
        "signal", "any", "all", "asked", "body", "file", "holder", "flow",
    ] {
        server.signal(id, "go");
    }
    server.signal("flow", "item");
    server.signal("flow", "item");
    server.publish("paid", Some("event"), json!({"sum": 1}));
    server.publish("paid", Some("event"), json!({"sum": 9}));
    server.publish("broadcast", None, json!("to all"));
    server.put("variables/rate", json!({"value": 3}));
    server.put("variables/mended", json!({"value": "yes"}));
    server.act("failed", "retry");
    server
        .post(
            "receipts",
            json!({"message_id": "letter", "type": "delivered"}),
        )
        .ok();
    Web::post(&link("callback"), json!({"n": 1})).ok();
    Web::post(&link("approval"), json!({"approved": true})).ok();
    Web::post(&link("form"), json!({"age": 36})).ok();
    Web::post(
        &here(text(&server.get("variables/hook")["value"])),
        json!(null),
    )
    .ok();

    for (id, place, expected) in [
        ("pause", "/0/timed_out", json!(false)),
        ("overdue", "/0/timed_out", json!(false)),
        ("snooze", "/0/timed_out", json!(false)),
        ("sleep", "/1", json!("original")),
        ("retry", "/1/attempt", json!(2)),
        ("signal", "/1/data", json!(7)),
        ("signal", "/2", json!("emases")),
        ("event", "/0/data/sum", json!(9)),
        ("any", "/0/met", json!([1])),
        ("all", "/0/met", json!([0, 1])),
        ("variable", "/0/data/value", json!(3)),
        ("receipt", "/1/data/type", json!("delivered")),
        ("callback", "/1/data/body/n", json!(1)),
        ("approval", "/1/data/approver", json!("ada")),
        ("form", "/1/data/age", json!(36)),
        ("child", "/1/data/0/data", json!("to all")),
        ("latch", "/2/timed_out", json!(false)),
        ("asking", "/0/data", json!(42)),
        ("body", "/3", json!("cdef")),
        ("file", "/2", json!("kept".repeat(9000))),
        ("flow", "/items", json!([7, 14])),
        ("turn", "", json!("mine")),
        ("failed", "/1", json!("yes")),
    ] {
        let result = server.result(id);
        assert_eq!(result.pointer(place), Some(&expected), "{id}: {result}");
    }
    assert_contains(
        text(&server.result("post")[0]["message"]),
        "outcome unknown",
    );
    assert_contains(&smtp.received(1)[0], text(&server.result("mail")[0]));
    for run in server.list("") {
        server.result(text(&run["id"]));
    }
}
