use serde_json::json;

use super::SECRET;
use crate::harness::*;

#[test]
fn h1_h5_an_early_call_is_kept_whole_and_spends_the_link() {
    for mut server in Server::both() {
        server.start("run", json!([{"mint": "a"}, {"signal": "go"}, {"resume": "a"}, {"mint": "a", "label": "again"}, {"resume": "a"}]));
        let url = server.label("run", "a");
        Web::new("POST", &url)
            .json("{")
            .refused(400, "invalid-input", "not JSON");
        let call = Web::post(
            &format!("{url}?x=1&x=2&y=%C3%A9"),
            json!({"n": 9_007_199_254_740_993u64}),
        );
        call.header("X-Trace", "t").header("cookie", "c=1").ok();
        server.crash();
        server.signal("run", "go");
        let second = server.label("run", "again");
        Web::post(&url, json!("a double click")).refused(410, "link-spent", "already been used");
        Web::post(&format!("{url}0"), json!(1)).refused(404, "not-found", "no such link");
        server.crash();
        Web::new("POST", &second).body([0xff, 0]).ok();

        let result = server.result("run");
        let (first, second) = (&result[2]["data"], &result[4]["data"]);
        assert_eq!(
            (&first["method"], &first["query"]),
            (&json!("POST"), &json!({"x": ["1", "2"], "y": "é"}))
        );
        assert_eq!(
            (&first["headers"]["x-trace"], &first["headers"]["cookie"]),
            (&json!("t"), &json!(null))
        );
        assert_eq!(
            (&first["body"]["n"], &second["body_base64"]),
            (&json!(9_007_199_254_740_993u64), &json!("/wA="))
        );
    }
}

#[test]
fn f2_of_two_calls_at_once_one_resumes_and_the_other_is_told() {
    for server in Server::both() {
        server.start(
            "run",
            json!([{"mint": "a"}, {"resume": "a"}, {"signal": "never"}]),
        );
        let url = server.label("run", "a");
        let call = || Web::post(&url, json!(1)).send().status;
        let mut statuses = std::thread::scope(|scope| {
            [(); 4]
                .map(|()| scope.spawn(call))
                .map(|it| it.join().unwrap())
        });
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 410, 410, 410]);
        server.parked("run", "signal never");
    }
}

#[test]
fn h2_a_reusable_link_resumes_successive_waits_in_order() {
    for mut server in Server::both() {
        server.start(
            "run",
            json!([{"mint": "a", "reusable": true}, {"repeat": 3, "each": {"resume": "a"}}]),
        );
        let url = server.label("run", "a");
        let call = |number: i32| {
            Web::post(&url, json!(number))
                .header("idempotency-key", &number.to_string())
                .ok()
        };
        call(1);
        server.crash();
        assert_eq!(
            [call(1), call(2), call(3)].map(|it| it["duplicate"] == true),
            [true, false, false]
        );
        assert_eq!(
            each(&each(&server.result("run")[1], "data"), "body"),
            json!([1, 2, 3])
        );
        Web::post(&url, json!(4)).refused(410, "link-spent", "has ended");
    }
}

#[test]
fn h3_method_authentication_and_response_are_fixed_at_the_mint() {
    for mut server in Server::both() {
        server.put("secrets/key", json!({"value": SECRET}));
        server.start(
            "run",
            json!([
                {"mint": "unset", "signed": "no-such-secret"},
                {"mint": "basic", "basic": "key", "method": "put", "respond": "made"},
                {"mint": "signed", "signed": "key"},
                {"mint": "header", "header": "key", "from_run": true},
                {"resume": "basic"}, {"resume": "signed"},
                {"resume": "header", "hold": "it"}, {"wait": "it"}, {"reply": "it", "value": {"total": 3}},
            ]),
        );
        let [basic, signed, header] =
            ["basic", "signed", "header"].map(|name| server.label("run", name));
        server.crash();
        Web::post(&basic, json!(1))
            .basic("ada", SECRET)
            .refused(405, "method-not-allowed", "PUT");
        let denied = Web::new("PUT", &basic).basic("ada", "wrong").gives(401);
        assert_contains(
            denied.headers["www-authenticate"].to_str().unwrap(),
            "Basic",
        );
        let answer = Web::new("PUT", &basic).basic("ada", SECRET).gives(201);
        assert_eq!(
            (&*answer.text, answer.headers["x-answer"].to_str().unwrap()),
            ("made", "yes")
        );
        assert_contains(
            answer.headers["content-security-policy"].to_str().unwrap(),
            "sandbox",
        );

        Web::post(&signed, json!(2)).refused(401, "unauthorized", "webhook-signature");
        Web::post(&signed, json!(2))
            .headers(signature(SECRET, "m", 0, "3"))
            .refused(401, "unauthorized", "does not match");
        Web::post(&signed, json!(2))
            .headers(signature(SECRET, "m", 600, "2"))
            .refused(401, "unauthorized", "five minutes");
        Web::post(&signed, json!(2))
            .headers(signature(SECRET, "m", 0, "2"))
            .ok();

        Web::post(&header, json!(3))
            .header("x-key", "wrong")
            .refused(401, "unauthorized", "x-key");
        assert_eq!(
            Web::post(&header, json!(3)).header("x-key", SECRET).ok(),
            json!({"total": 3})
        );
        let result = server.result("run");
        assert_eq!(result[0]["error"], "not-found");
        assert!(
            !result.to_string().contains(SECRET),
            "a credential reached the run"
        );
    }
}

#[test]
fn h4_f4_a_limit_continues_the_run_and_the_link_serves_its_next_wait() {
    for mut server in Server::both() {
        let limits = json!([{"resume": "a", "timeout": "20ms", "default": "no call"}, {"resume": "a", "timeout_at": "2020-01-01", "default": "past"}]);
        server.start(
            "run",
            json!([{"mint": "a"}, {"steps": limits}, {"signal": "go"}, {"resume": "a"}]),
        );
        server.parked("run", "signal go");
        server.crash();
        Web::post(&server.label("run", "a"), json!("late")).ok();
        server.signal("run", "go");
        let result = server.result("run");
        assert_eq!(
            (each(&result[1], "data"), &result[3]["data"]["body"]),
            (json!(["no call", "past"]), &json!("late"))
        );
    }
}

#[test]
fn h8_opening_a_link_decides_nothing_unless_it_opts_in() {
    let server = Server::sqlite();
    let mints = json!([{"mint": "plain"}, {"mint": "approval", "approver": null}, {"mint": "form", "fields": {"a": "text?"}}, {"mint": "get", "method": "GET"}]);
    let any = json!({"any": [{"resume": "plain"}, {"resume": "approval"}, {"resume": "form"}, {"resume": "get"}], "timeout": "1h"});
    server.start("run", json!([{"steps": mints}, any, {"resume": "plain"}]));
    for name in ["plain", "approval", "form"] {
        let url = server.label("run", name);
        let page = Web::browse(&format!("{url}?approved=true"), None).gives(200);
        assert_contains(&page.text, r#"<form method="post">"#);
        assert!(!page.text.contains("<script") && page.headers["referrer-policy"] == "no-referrer");
        Web::new("HEAD", &url).gives(200);
    }
    Web::new("HEAD", &server.label("run", "get")).gives(200);
    assert_eq!(server.host.count("inbox"), 0);
    Web::new("GET", &server.label("run", "get")).ok();
    assert_contains(
        &Web::browse(&server.label("run", "plain"), Some(""))
            .gives(200)
            .text,
        "Thank you",
    );
    assert_eq!(server.result("run")[1]["met"], json!([3]));
}

#[test]
fn links_start_with_the_public_url_and_no_token_is_stored() {
    let server = Server::on(
        Host::sqlite(),
        &["--public-url", "https://flows.example.com/base/"],
    );
    server.start("run", json!([{"mint": "a"}, {"resume": "a"}]));
    let url = server.label("run", "a");
    let path = url
        .strip_prefix("https://flows.example.com/base/r/")
        .unwrap();
    assert_eq!(
        server
            .host
            .count(&format!("links WHERE instr(hash || kind, '{path}') > 0")),
        0
    );
    Web::post(&format!("{}/r/{path}", server.url), json!(1)).ok();
    server.result("run");
}

#[test]
fn a_repeat_of_the_call_that_spent_a_link_is_a_duplicate() {
    for server in Server::both() {
        server.start("run", json!([{"mint": "a"}, {"resume": "a"}]));
        let url = server.label("run", "a");
        let call = |key| Web::post(&url, json!(1)).header("idempotency-key", key);
        assert_eq!(call("k").ok()["duplicate"], false);
        server.result("run");
        assert_eq!(call("k").ok()["duplicate"], true);
        call("other").refused(410, "link-spent", "already been used");
    }
}
