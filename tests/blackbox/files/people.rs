use serde_json::json;

use super::{agree, begin};
use crate::harness::*;

const SECRET: &str = "whsec_aGliZXJuYWwtY29uZm9ybWFuY2Uta2V5";

#[test]
fn h1_h2_h4_h5_a_callback_is_single_use_unless_it_is_reusable() {
    let file = "
steps:
  - {id: once, callback: }
  - {id: often, callback: {reusable: yes}}
  - {id: unused, callback: }
  - labels: {once: '{{ steps.once.url }}', often: '{{ steps.often.url }}'}
  - wait: {signal: go}
  - {id: early, wait: {link: once}}
  - id: calls
    for_each: [1, 2]
    do: {id: call, wait: {link: often}}
    collect: '{{ steps.call.data.body }}'
  - {id: limited, wait: {link: unused, timeout_at: 2001-01-01, default: none came}}
result: ['{{ steps.early }}', '{{ steps.calls }}', '{{ steps.limited.data }}']";
    for mut server in Server::both() {
        begin(&server, "file", file);
        server.start(
            "component",
            json!([{"mint": "once"}, {"signal": "go"}, {"resume": "once"}]),
        );
        for id in ["file", "component"] {
            let call = || {
                Web::post(
                    &format!("{}?a=1", server.label(id, "once")),
                    json!({"b": 2}),
                )
                .header("x-c", "3")
            };
            call().ok();
            call().refused(410, "link-spent", "already been used");
            server.signal(id, "go");
        }
        let often = server.label("file", "often");
        Web::post(&often, json!(1)).ok();
        server.crash();
        Web::post(&often, json!(2)).ok();
        let file = server.result("file");
        let call = agree(&[&file[0]], &[&server.result("component")[2]])[0].take();
        assert_eq!(
            json!([
                call["method"],
                call["query"],
                call["headers"]["x-c"],
                call["body"]
            ]),
            json!(["POST", {"a": "1"}, "3", {"b": 2}])
        );
        assert_eq!(items(&file)[1..], [json!([1, 2]), json!("none came")]);
    }
}

#[test]
fn h3_h8_a_callback_has_its_method_its_authentication_and_its_response() {
    let file = "
steps:
  - {id: basic, callback: {method: put, auth: {user: ada, secret: key}, response: {status: 201, headers: {x-a: 1}, body: made}}}
  - {id: header, callback: {auth: {header: X-Key, secret: key}, respond_from_run: true}}
  - {id: signed, callback: {auth: {signed: key}}}
  - {id: opened, callback: {method: GET}}
  - labels: {basic: '{{ steps.basic.url }}', header: '{{ steps.header.url }}', signed: '{{ steps.signed.url }}', opened: '{{ steps.opened.url }}'}
  - {id: asked, wait: {link: header}}
  - reply: {to: asked, data: {total: 3}}
  - {id: all, wait: {all: [{link: basic}, {link: signed}, {link: opened}], timeout: 1h}}
result: \"{{ steps.all.data | map(attribute='method') }}\"";
    let server = Server::sqlite();
    server.put("secrets/key", json!({"value": SECRET}));
    begin(&server, "file", file);
    let [basic, header, signed, opened] =
        ["basic", "header", "signed", "opened"].map(|name| server.label("file", name));
    Web::new("PUT", &basic).basic("ada", "wrong").gives(401);
    let made = Web::new("PUT", &basic).basic("ada", SECRET).gives(201);
    assert_eq!(
        (&made.text[..], made.headers["x-a"].as_bytes()),
        ("made", &b"1"[..])
    );
    Web::post(&header, json!(1)).gives(401);
    assert_eq!(
        Web::post(&header, json!(1)).header("x-key", SECRET).ok(),
        json!({"total": 3})
    );
    Web::post(&signed, json!(7)).gives(401);
    Web::post(&signed, json!(7))
        .headers(signature(SECRET, "a", 0, "7"))
        .ok();
    Web::browse(&opened, None).ok();
    assert_eq!(server.result("file"), json!(["PUT", "POST", "GET"]));
}

#[test]
fn h6_h7_h8_approvals_side_by_side_and_a_form_each_get_their_own_answer() {
    let file = "
steps:
  - id: decisions
    for_each: [left, right]
    concurrency: 2
    do:
      - {id: ask, approval: {title: 'Ship {{ item }}?', approvers: [ada, bo]}}
      - labels: \"{{ {item: steps.ask.urls.bo} }}\"
      - {id: decision, wait: {link: ask}}
    collect: '{{ steps.decision.data }}'
  - {id: quiet, approval: Anyone?}
  - {id: silence, wait: {link: quiet, timeout: 5ms, default: {approved: false}}}
  - id: details
    form: {title: Details, fields: [note, {name: age, type: integer, required: yes}, {name: size, choices: [no, 1e3]}]}
  - labels: {form: '{{ steps.details.url }}'}
  - {id: filled, wait: {link: details}}
result: ['{{ steps.decisions }}', '{{ steps.silence.data }}', '{{ steps.filled.data }}']";
    for mut server in Server::both() {
        begin(&server, "file", file);
        let [left, right] = ["left", "right"].map(|name| server.label("file", name));
        server.crash();
        assert_contains(&Web::browse(&right, None).gives(200).text, "Ship right?");
        Web::browse(&right, Some("approved=false&comment=dear")).gives(200);
        Web::browse(&left, Some("approved=true")).gives(200);
        let form = server.label("file", "form");
        assert_contains(
            &Web::browse(&form, Some("age=x")).gives(400).text,
            "whole number",
        );
        Web::browse(&form, Some("age=36&size=1e3")).gives(200);
        let decisions = json!([{"approved": true, "comment": null, "approver": "bo"}, {"approved": false, "comment": "dear", "approver": "bo"}]);
        assert_eq!(
            server.result("file"),
            json!([decisions, {"approved": false}, {"age": 36, "note": null, "size": "1e3"}])
        );
    }
}
