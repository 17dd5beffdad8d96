//! The `server` and `cancelled` cases of `tests/guests/conformance`, whose README has the script.

use serde_json::json;

use super::SECRET;
use crate::harness::*;

in_each_language!(every_function_of_the_package_works);

fn every_function_of_the_package_works(language: &str) {
    let smtp = Smtp::running();
    let args: Vec<_> = smtp
        .args()
        .into_iter()
        .chain(["--keep-warm=0s".into()])
        .collect();
    let mut server = Server::on(Host::sqlite(), &args);
    server.put("secrets/conformance", json!({"value": SECRET}));
    server.deploy_file("guest", &guests::plugin(&format!("conformance/{language}")));
    for case in ["server", "cancelled"] {
        server.post("runs", json!({"workflow": "guest", "id": case, "input": {"case": case, "workflow": "guest"}})).ok();
    }
    let urls =
        server.until("server", "has its links", |run| run["note"] == "links")["labels"].take();
    server.until("cancelled", "waits", |run| run["note"] == "waiting");
    server.crash();

    let url = |name: &str| text(&urls[name]);
    Web::post(url("plain"), json!({"n": 1})).ok();
    for number in [2, 3] {
        assert_eq!(
            Web::new("PUT", url("hook"))
                .json(json!({"n": number}))
                .basic("ada", SECRET)
                .gives(202)
                .text,
            "thanks"
        );
    }
    Web::post(url("signed"), json!({"n": 4}))
        .headers(signature(SECRET, "m", 0, r#"{"n":4}"#))
        .ok();
    assert_eq!(
        Web::post(url("ask"), json!({"n": 5}))
            .header("x-key", SECRET)
            .ok(),
        json!({"echo": {"n": 5}})
    );
    Web::post(
        url("approval"),
        json!({"approved": true, "comment": "fine"}),
    )
    .ok();
    Web::post(url("form"), json!({"age": 36, "size": "large"})).ok();
    let expected = json!({
        "run": {"attempt": 1, "key": null, "parent": null},
        "children": {"reply": {"echo": 21}, "refusal": "refused", "knows": true, "failed": "child-failed", "group": [{"parks": 1}, {"parks": 2}]},
        "events": {"reported": true, "paid": {"amount": 50}, "ping": {"n": 1}},
        "variables": {"unset": true, "created": [true, false], "changed": [2, 2], "swapped": [false, true], "value": 3},
        "secret": 38,
        "mail": true,
        "receipt": ["delivered", {"code": 250}],
        "links": {
            "bodies": [{"n": 1}, {"n": 2}, {"n": 3}, {"n": 4}],
            "approval": {"approved": true, "comment": "fine", "approver": "ada"},
            "form": {"age": 36, "size": "large"},
        },
    });
    assert_eq!(server.result("server"), expected);
    let mail = &smtp.received(1)[0];
    for part in [
        "Subject: Conformance server",
        "Reply-To: replies@example.com",
        "<p>rich words</p>",
        "bytes.bin",
    ] {
        assert_contains(mail, part);
    }
    assert_once(mail, "bcc@example.com");

    server.act("cancelled", "cancel");
    assert_eq!(server.ended("cancelled", "cancelled")["note"], "cleaned up");
}
