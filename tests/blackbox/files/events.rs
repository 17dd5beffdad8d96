use serde_json::json;

use super::{agree, begin, start};
use crate::harness::*;

#[test]
fn e1_e2_e4_e5_e6_e11_events_reach_a_file_as_they_do_a_component() {
    let file = "
steps:
  - wait: {signal: go}
  - id: large
    wait: {event: paid, fields: {total: number}, filter: event.total > 10}
  - id: any
    wait: {event: paid}
  - id: everyones
    wait: {event: news}
  - id: none_left
    wait: {event: paid, timeout: 20ms, default: {total: 0}}
result: '{{ steps }}'";
    for mut server in Server::both() {
        server.publish("paid", Some("7"), json!({"total": 99}));
        server.deploy_yaml("file", file);
        server.start_keyed("file", "file", "7", json!(null));
        let script = json!([
            {"signal": "go"}, {"event": "paid", "fields": {"total": "number"}, "filter": "event.total > 10"},
            {"event": "paid"}, {"event": "news"}, {"event": "paid", "timeout": "20ms", "default": {"total": 0}},
        ]);
        server.start_keyed("script", "component", "7", script);
        server.publish("paid", Some("8"), json!({"total": 88}));
        assert_eq!(
            server.publish("paid", Some("7"), json!({"total": 5}))["kept_for"]["count"],
            2
        );
        for id in ["file", "component"] {
            server.signal(id, "go");
            server.parked(id, "event paid");
            assert_contains(&server.timeline(id), "did not match");
        }
        server.crash();
        assert_eq!(
            server.publish("paid", Some("7"), json!({"total": 50}))["resumed"]["count"],
            2
        );
        server.publish("news", None, json!("all"));
        let (file, component) = (server.result("file"), server.result("component"));
        let data = agree(
            &["large", "any", "everyones", "none_left"].map(|id| &file[id]),
            &[1, 2, 3, 4].map(|position| &component[position]),
        );
        assert_eq!(
            data,
            json!([{"total": 50}, {"total": 5}, "all", {"total": 0}])
        );
    }
}

#[test]
fn e3_a_file_gives_its_key_and_its_overlap() {
    let server = Server::sqlite();
    for (overlap, second, first_ends) in [
        ("allow", "started", false),
        ("skip", "skipped", false),
        ("queue", "queued", false),
        ("cancel", "started", true),
    ] {
        server.deploy_yaml(
            overlap,
            &format!(
                "key: '{{{{ input.order }}}}'\noverlap: {overlap}\nsteps: {{wait: {{signal: go}}}}"
            ),
        );
        start(&server, overlap, overlap, json!({"order": 7}));
        assert_eq!(server.parked(overlap, "signal")["key"], "7");
        assert_eq!(
            server
                .post("runs", json!({"workflow": overlap, "input": {"order": 7}}))
                .ok()["outcome"],
            second
        );
        if first_ends {
            server.ended(overlap, "cancelled");
        }
    }
}

#[test]
fn e6_a_timeout_fails_the_run_or_takes_its_path() {
    let server = Server::sqlite();
    begin(
        &server,
        "fails",
        "steps:\n  - id: paid\n    wait: {event: paid, timeout: 5ms}",
    );
    let failure = server.ended("fails", "failed")["failure"].take();
    assert_contains(
        text(&failure["message"]),
        "step paid: the wait for event paid timed out",
    );
    assert_eq!(
        (&failure["code"], &failure["trace"]),
        (&json!("step-failed"), &json!("at step paid, line 2"))
    );
    begin(
        &server,
        "path",
        "steps: {wait: {event: paid, timeout: 5ms}, then: {return: paid}, on_timeout: {return: late}}",
    );
    assert_eq!(server.result("path"), "late");
    begin(
        &server,
        "zero",
        "steps: {wait: {event: paid, timeout: '{{ 0 }}s'}}",
    );
    assert_contains(
        text(&server.ended("zero", "failed")["failure"]["message"]),
        "cannot be zero",
    );
}

#[test]
fn e7_any_and_all_say_which_were_met() {
    let file = "
steps:
  - id: any
    wait: {any: [1h, {signal: a}, {event: e}], timeout: 2h}
  - id: all
    wait: {all: [{signal: a}, 1ms, {any: [{variable: v, after_version: 0}], timeout: 1h}], timeout: 1h}
  - id: some
    wait: {all: [{signal: never}, 1ms], timeout: 50ms}
    on_timeout: []
result: '{{ steps }}'";
    for mut server in Server::both() {
        begin(&server, "file", file);
        assert_eq!(
            each(&server.parked("file", "pause")["waiting_for"], "step"),
            json!(["any", "any", "any"])
        );
        server.crash();
        server.publish("e", None, json!(1));
        server
            .post("runs/file/signals", json!({"name": "a", "payload": 2}))
            .ok();
        let version = server.put("variables/v", json!({"value": 3}))["version"].take();
        let got = server.result("file");
        let ending = |id: &str| json!([got[id]["met"], got[id]["data"], got[id]["timed_out"]]);
        assert_eq!(ending("any"), json!([[2], 1, false]));
        assert_eq!(
            ending("all"),
            json!([[0, 1, 2], [2, null, {"value": 3, "version": version}], false])
        );
        assert_eq!(ending("some"), json!([[1], [null, null], true]));
    }
}

#[test]
fn e8_a_file_and_a_component_ask_and_answer_each_other() {
    let answering = "
steps:
  - {id: first, wait: {signal: ask}}
  - reply: {to: first, data: '{{ steps.first.data * 2 }}'}
  - {id: second, wait: {signal: ask}}
  - reply: {to: second, refuse: not twice}";
    let asking = "
steps:
  - {id: reply, signal: {run: '{{ input }}', name: ask, data: 21, timeout: 1h}}
  - signal: {run: '{{ input }}', name: ask, timeout: 1h}
    on_error: {return: ['{{ steps.reply }}', '{{ error.code }}']}";
    let server = Server::sqlite();
    begin(&server, "file", answering);
    let answer = |how: &str, value| json!({"steps": [{"signal": "ask", "hold": "q"}, {"wait": "q"}, {how: "q", "value": value}]});
    server.start(
        "component",
        json!([answer("reply", json!(42)), answer("refuse", json!("no"))]),
    );
    server.deploy_yaml("asking", asking);
    for target in ["file", "component"] {
        let id = format!("asks-{target}");
        start(&server, "asking", &id, json!(target));
        assert_eq!(server.result(&id), json!([42, "refused"]));
    }
}

#[test]
fn e9_a_file_gets_the_receipts_of_its_own_messages_even_early_ones() {
    let file = "
steps:
  - {id: mail, mail: {to: ada@example.com, subject: Hello, html: '<p>{{ input }}</p>', attachments: {name: a.txt, text: hi}}}
  - {id: sms, track: '<sms-1>'}
  - labels: {message: '{{ steps.mail.message_id }}'}
  - wait: {signal: go}
  - {id: first, wait: {receipt: mail, types: [Bounced, delivered]}}
  - {id: second, wait: {receipt: sms}}
result: ['{{ steps.first.data.type }}', '{{ steps.second.data.type }}']";
    let smtp = Smtp::running();
    let mut server = Server::on(Host::sqlite(), &smtp.args());
    server.deploy_yaml("file", file);
    start(&server, "file", "file", json!("<b>"));
    let id = server.label("file", "message");
    for part in [&id, "<p>&lt;b&gt;</p>", "a.txt"] {
        assert_contains(&smtp.received(1)[0], part);
    }
    for (id, kind) in [("other", "bounced"), (&id, "opened"), (&id, "delivered")] {
        server
            .post("receipts", json!({"message_id": id, "type": kind}))
            .send();
    }
    server.signal("file", "go");
    server.parked("file", "receipt sms-1");
    server.crash();
    begin(
        &server,
        "provider",
        "steps: {receipt: {message_id: sms-1, type: Read}}",
    );
    assert_eq!(server.result("file"), json!(["delivered", "read"]));
}

#[test]
fn e10_e12_e13_events_start_and_cancel_a_file_which_says_what_to_send() {
    let file = "
cancel_on: {event: done, filter: event.void}
steps:
  - parallel:
      - {id: done, wait: {event: done, fields: {total: number?}}}
      - wait: 1ms
result: '{{ steps.done.data }}'
on_cancel:
  - wait: 1ms
  - return: refunded";
    for mut server in Server::both() {
        let guide = server.deploy_yaml("order", file)["events"].take();
        assert_eq!(
            json!([guide[0]["effects"], guide[0]["fields"]]),
            json!([["resumes", "cancels"], {"total": "number?"}])
        );
        server.start_keyed("order", "voided", "1", json!(null));
        server.parked("voided", "event done");
        server.crash();
        server.publish("done", Some("1"), json!({"void": true}));
        assert_eq!(server.ended("voided", "cancelled")["result"], "refunded");

        let early = json!({"name": "done", "key": "2", "data": {"void": false}, "start": "order"});
        let started = server.post("events", early).ok()["started"]["ids"][0].take();
        assert_eq!(server.result(text(&started)), json!({"void": false}));
    }
}
