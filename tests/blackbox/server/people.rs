use serde_json::json;

use crate::harness::*;

#[test]
fn h6_the_first_named_approver_decides_and_is_recorded() {
    for mut server in Server::both() {
        let mint = |who: &str| json!({"mint": "ship", "approver": who, "label": who, "title": "Ship <b>7</b>?"});
        let silent = json!({"steps": [{"mint": "quiet", "approver": null}, {"resume": "quiet", "timeout": "20ms", "default": {"approved": false}}]});
        server.start(
            "run",
            json!([mint("ada"), mint("bo"), {"resume": "ship"}, silent]),
        );
        let [ada, bo] = ["ada", "bo"].map(|who| server.label("run", who));
        server.crash();
        let page = Web::browse(&bo, None).gives(200).text;
        assert_contains(&page, "Ship &lt;b&gt;7&lt;");
        assert!(!page.contains("<b>7"));
        Web::post(&bo, json!({"comment": "hm"})).refused(400, "invalid-input", "`approved`");
        assert_contains(
            &Web::browse(&bo, Some("approved=false&comment=too+dear%0D%0A"))
                .gives(200)
                .text,
            "You denied this",
        );
        assert_contains(
            &Web::browse(&ada, Some("approved=true")).gives(410).text,
            "already been used",
        );
        let result = server.result("run");
        assert_eq!(
            result[2]["data"],
            json!({"approved": false, "comment": "too dear", "approver": "bo"})
        );
        assert_eq!(
            (&result[3][1]["timed_out"], &result[3][1]["data"]),
            (&json!(true), &json!({"approved": false}))
        );
    }
}

#[test]
fn h7_a_form_is_checked_and_gives_typed_values() {
    for mut server in Server::both() {
        let fields = json!({"age": "integer", "price": "number", "day": "date", "mail": "email", "size": "choice", "news": "boolean?", "more": "long-text?"});
        server.start(
            "run",
            json!([{"mint": "f", "fields": fields}, {"resume": "f", "timeout": "1h"}]),
        );
        let url = server.label("run", "f");
        server.crash();
        let page = Web::browse(
            &url,
            Some("age=1.5&price=1,5&day=2027-02-30&mail=x&size=M&more=%3C/textarea%3E"),
        )
        .gives(400)
        .text;
        for problem in [
            "whole number",
            "point for decimals",
            "YYYY-MM-DD",
            "email address",
            "one of the choices",
            "&lt;",
        ] {
            assert_contains(&page, problem);
        }
        assert_once(&page, "</textarea>");
        Web::post(&url, json!({"age": 36})).refused(400, "invalid-input", "day: This is required");
        Web::browse(
            &url,
            Some("age=+36+&price=1.5&day=2027-03-05&mail=a%40example.com&size=L&news=on&extra=1"),
        )
        .gives(200);
        let expected = json!({"age": 36, "price": 1.5, "day": "2027-03-05", "mail": "a@example.com", "size": "L", "news": true, "more": null});
        assert_eq!(server.result("run")[1]["data"], expected);
    }
}

#[test]
fn f11_approvals_in_a_loop_and_side_by_side_each_need_their_own_answer() {
    for mut server in Server::both() {
        let mint = |label: &str| json!({"mint": "ok", "approver": null, "label": label});
        server.start(
            "run",
            json!([
                mint("first"), {"resume": "ok"},
                mint("ignored"), {"resume": "ok", "timeout": "10ms"},
                mint("left"), {"resume": "ok", "hold": "left"},
                mint("right"), {"resume": "ok", "hold": "right"},
                {"all": ["left", "right"], "timeout": "1h"}, {"wait": "left"}, {"wait": "right"},
            ]),
        );
        let decide = |url: &str, approved: bool| Web::post(url, json!({"approved": approved}));
        let first = server.label("run", "first");
        decide(&first, true).ok();
        let [ignored, left, right] =
            ["ignored", "left", "right"].map(|label| server.label("run", label));
        server.crash();
        decide(&first, true).refused(410, "link-spent", "already been used");
        decide(&ignored, true).refused(410, "link-spent", "replaced");
        decide(&right, false).ok();
        assert_eq!(server.run("run")["result"], json!(null));
        decide(&left, true).ok();
        let result = server.result("run");
        assert_eq!(
            [
                &result[9]["data"]["approved"],
                &result[10]["data"]["approved"]
            ],
            [true, false]
        );
    }
}
