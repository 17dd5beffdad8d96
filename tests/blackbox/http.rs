//! Outgoing requests, which are committed with a slice and sent after it.

use serde_json::{Value, json};

use crate::harness::*;

fn run(host: &Host, mock: &Mock, id: &str, script: Value) -> Call {
    mock.granted_to(&host.script(id, script))
}

#[test]
fn a_host_is_denied_until_it_is_granted() {
    let (host, mock, other) = (Host::sqlite(), Mock::echo(), Mock::echo());
    let asking = |id| {
        let run = host.run(id, &guests::revised_script());
        run.input(json!([{"http": mock.url("/")}]))
    };
    let notice = "script asks for --allow-http 127.0.0.1, which is not granted";
    for call in [
        asking("no grant"),
        other.granted_to(&asking("another port")),
    ] {
        let denied = call.succeeds();
        assert_contains(&denied.stderr, notice);
        assert_contains(&denied.stderr, "warn: a request to 127.0.0.1:");
        assert_contains(text(&denied.json()[0]["message"]), "Denied");
    }
    assert_eq!(mock.requests(), []);

    let granted = asking("granted")
        .args(&["--allow-http", "127.0.0.1"])
        .succeeds();
    assert!(!granted.stderr.contains("grant "));
    assert!(!granted.stderr.contains("not granted"));
    assert_eq!(granted.json()[0]["status"], 200);
}

#[test]
fn a_slow_response_parks_the_run_and_the_request_is_as_it_was_written() {
    for host in Host::both() {
        let mock = Mock::echo();
        mock.hold();
        let script = json!([{
            "http": mock.url("/orders?page=2"), "method": "PUT", "headers": {"X-Order": "42"}, "body": "Zoë",
        }]);
        let process = run(&host, &mock, "run", script).spawn().parked("response");
        mock.wait_for_requests(1);
        let shown = host.show("run");
        assert_eq!(
            [&shown["status"], &shown["waiting_for"][0]["kind"]],
            ["waiting", "response"]
        );
        mock.release();
        assert_eq!(process.succeeds().json()[0]["body"], "PUT:Zoë");
        let requests = mock.requests();
        assert_eq!(requests.len(), 1);
        assert_eq!(requests[0].path, "/orders?page=2");
        assert_eq!(requests[0].headers["x-order"], "42");
    }
}

#[test]
fn a_half_read_body_survives_a_park_and_a_kill() {
    let body: String = (0..400_000).map(|number| format!("{number},")).collect();
    for host in Host::both() {
        let served = body.clone();
        let mock = Mock::start(move |_| Reply::ok(&served));
        let script = json!([
            {"start_get": mock.url("/")},
            {"read_body": 1_000_001},
            {"pause": "1d"},
            {"read_body": 10 * MIB},
        ]);
        let run = run(&host, &mock, "run", script);
        run.killed_when_parked("pause");
        let got = run.skip_time().json();
        assert!((text(&got[1]), text(&got[3])) == body.split_at(1_000_001));
        assert_eq!(mock.requests().len(), 1);
    }
}

/// Kills the host while the server holds this request, and starts it again after `meanwhile`.
/// Gives the step's outcome, and how many times the server got the request.
fn interrupted(
    host: &Host,
    id: &str,
    mut request: Value,
    meanwhile: impl FnOnce(),
) -> (Value, usize) {
    let mock = Mock::echo();
    request["http"] = mock.url("/").into();
    let run = run(host, &mock, id, json!([request]));
    mock.hold();
    let process = run.spawn();
    mock.wait_for_requests(1);
    process.kill();
    mock.release();
    meanwhile();
    let outcome = run.json()[0].take();
    let requests = mock.requests();
    assert!(requests.iter().all(|request| *request == requests[0]));
    (outcome, requests.len())
}

#[test]
fn after_a_crash_a_request_that_is_safe_to_repeat_is_sent_again() {
    for host in Host::both() {
        let keyed = json!({"method": "POST", "headers": {"Idempotency-Key": "k1"}, "body": "pay"});
        for (request, reply) in [(json!({}), "GET:"), (keyed, "POST:pay")] {
            let (outcome, sent) = interrupted(&host, reply, request, || ());
            assert_eq!((text(&outcome["body"]), sent), (reply, 2));
        }
    }
}

#[test]
fn after_a_crash_a_plain_post_is_not_sent_again_and_the_step_is_told() {
    for host in Host::both() {
        let (outcome, sent) = interrupted(&host, "run", json!({"method": "POST"}), || ());
        assert_eq!(sent, 1);
        assert_contains(text(&outcome["message"]), "outcome unknown");
        assert_contains(text(&outcome["message"]), "no Idempotency-Key");
    }
}

#[test]
fn after_a_day_no_request_is_sent_again() {
    for host in Host::both() {
        let age = format!(
            "UPDATE outbox SET dispatched_at = dispatched_at - {}",
            25 * HOUR * 1000
        );
        let (outcome, sent) = interrupted(&host, "run", json!({}), || _ = host.sql(&age));
        assert_eq!(sent, 1);
        assert_contains(text(&outcome["message"]), "more than 24 hours ago");
    }
}

#[test]
fn a_slice_that_traps_sends_nothing() {
    for host in Host::both() {
        let mock = Mock::echo();
        let script = |path, last| json!([{"start_get": mock.url(path)}, last]);
        run(
            &host,
            &mock,
            "traps",
            script("/trapped", json!({"trap": "oops"})),
        )
        .fails("error[trap]");
        run(
            &host,
            &mock,
            "returns",
            script("/returned", json!({"now": null})),
        )
        .succeeds();
        let paths = mock.requests().into_iter().map(|request| request.path);
        assert_eq!(Vec::from_iter(paths), ["/returned"]);
        assert_eq!(host.count("outbox"), 0);
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let (host, elsewhere) = (Host::sqlite(), Mock::echo());
    let location = elsewhere.url("/");
    let mock = Mock::start(move |_| Reply {
        status: 307,
        headers: vec![("location", location.clone())],
        body: String::new(),
    });
    let run = run(&host, &mock, "run", json!([{"http": mock.url("/")}]));
    assert_eq!(elsewhere.granted_to(&run).json()[0]["status"], 307);
    assert_eq!(elsewhere.requests(), []);
}

#[test]
fn bodies_and_headers_past_their_limits_are_clear_errors() {
    const BODY: usize = 32 * MIB;
    const HEADERS: usize = 64 << 10;
    let mock = Mock::start(|request| match &*request.path {
        "/at" => Reply::ok("x".repeat(BODY)),
        "/over" => Reply::ok("x".repeat(BODY + 1)),
        _ => Reply {
            headers: vec![("x-filler", "x".repeat(HEADERS))],
            ..Reply::ok("")
        },
    });
    let script = json!([
        {"http": mock.url("/at")},
        {"http": mock.url("/over")},
        {"http": mock.url("/headers")},
        {"http": mock.url("/unsent"), "method": "POST", "body": ["x", BODY + 1]},
    ]);
    let host = Host::sqlite();
    let got = run(&host, &mock, "run", script).json();
    assert_eq!(got[0]["bytes"], BODY);
    assert_contains(text(&got[1]["message"]), "HttpResponseBodySize");
    assert_contains(text(&got[2]["message"]), "HttpResponseHeaderSectionSize");
    assert_contains(text(&got[3]["message"]), "HttpRequestBodySize");

    // WASI gives the making of headers no error for this.
    let script = json!([{"http": mock.url("/unsent"), "headers": {"x-filler": ["x", HEADERS]}}]);
    run(&host, &mock, "headers", script).fails("a set of HTTP headers is larger than 64 KiB");
    assert_eq!(mock.requests().len(), 3);
}
