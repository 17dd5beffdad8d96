use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicUsize, Ordering};

use hibernal_engine::Code;
use serde_json::json;
use strum::IntoEnumIterator;

use crate::harness::*;

#[test]
fn only_its_owner_can_read_the_token() {
    let server = Server::sqlite();
    let token = server.host.data().join("token");
    assert_eq!(
        token.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn bad_requests_name_their_cause_and_change_nothing() {
    for server in Server::both() {
        server.start("run", json!([{"mint": "l"}, {"resume": "l"}]));
        let link = server.label("run", "l");
        let stored = || {
            [
                "runs",
                "inputs",
                "inbox",
                "events",
                "journal",
                "repeats",
                "programs",
                "links WHERE closed IS NULL",
            ]
            .map(|it| server.host.count(it))
        };
        let before = stored();
        let start = || server.api("POST", "runs").header("idempotency-key", "k");
        start()
            .json(r#"{"workflow": "script", "input": {"a": }}"#)
            .refused(
                400,
                "invalid-input",
                "not JSON: expected value at line 1 column 39",
            );
        start().json("").refused(400, "invalid-input", "not JSON");
        start()
            .json(r#"["script"]"#)
            .refused(400, "invalid-input", "expected an object");
        start()
            .json(json!({"workflow": "script", "id": "a", "signal": ["go", 1]}))
            .refused(400, "invalid-input", "expected an object");
        start()
            .json(json!({"workflow": "script", "inptu": 1}))
            .refused(400, "invalid-input", "unknown field `inptu`");
        start()
            .json(json!({"workflow": "script", "key": "a\u{0}"}))
            .refused(400, "invalid-input", "one line");
        start()
            .json(json!({"workflow": "script", "deadline": "soon"}))
            .refused(400, "invalid-time", "soon");
        start()
            .json(json!({"workflow": "nope"}))
            .refused(404, "not-found", "no workflow nope");
        start()
            .json(json!({"workflow": "script", "id": "run", "input": 1}))
            .refused(409, "conflict", "another input");
        start()
            .json(json!({"workflow": "script", "input": "x".repeat(16 * MIB - 1)}))
            .refused(413, "too-large", "16 MiB");
        server
            .post("events", json!({"name": "e", "data": "x".repeat(MIB - 1)}))
            .refused(413, "too-large", "1 MiB");
        server
            .post("events", json!({"name": "$"}))
            .refused(400, "invalid-input", "not a name");
        server
            .post("events", json!({"name": "e", "key": "k", "start": "nope"}))
            .refused(404, "not-found", "nope");
        server
            .post("runs/nobody/signals", json!({"name": "s"}))
            .refused(404, "not-found", "no run nobody");
        server
            .post("actions/halt", json!({"filter": {"workflw": "other"}}))
            .refused(400, "invalid-input", "workflw");
        server.api("PUT", "workflows/w").body("not wasm").refused(
            400,
            "invalid-component",
            "not WebAssembly",
        );
        server
            .api("GET", "runs?status=asleep")
            .refused(400, "invalid-input", "asleep");
        server
            .api("GET", "runs?cursor=x")
            .refused(400, "invalid-input", "cursor");
        server
            .api("GET", "nothing")
            .refused(404, "not-found", "no such route");
        server
            .api("PATCH", "runs")
            .refused(405, "method-not-allowed", "method");
        Web::new("POST", &link)
            .body(vec![b'x'; 2 * MIB + 1])
            .refused(413, "too-large", "2 MiB");
        assert_eq!(stored(), before);
    }
}

#[test]
fn f15_odd_payloads_and_those_at_the_limit_are_kept_exactly() {
    const ODD: &str = r#"["\u0000","\ud800",18446744073709551615,1.0e2]"#;
    for server in Server::both() {
        let waits = json!([{"event": "e"}, {"signal": "s"}, {"event": "e", "filter": "event"}, {"event": "e"}]);
        server.start("run", waits);
        server
            .api("POST", "events")
            .json(format!("\u{feff}{{\"name\": \"e\",\r\n\"data\": {ODD}}}"))
            .ok();
        server
            .api("POST", "runs/run/signals")
            .json(format!(r#"{{"name": "s", "payload": {ODD}}}"#))
            .ok();
        // No filter can read a lone surrogate. That event is passed over, and stays.
        server
            .api("POST", "events")
            .json(format!(r#"{{"name": "e", "data": {ODD}}}"#))
            .ok();
        server.publish("e", None, json!("x".repeat(MIB - 2)));
        let result = server.result("run");
        assert_eq!(
            [&result[0]["text"], &result[1]["text"], &result[3]["text"]],
            [ODD; 3]
        );
        assert_eq!(result[2]["bytes"], MIB);
    }
}

#[test]
fn whatever_got_a_2xx_survives_kill_9() {
    for mut server in Server::both() {
        server.start("target", json!([{"signal": "never"}]));
        let (process, acknowledged) =
            (server.take_process(), [(); 4].map(|()| AtomicUsize::new(0)));
        let request = |kind, number: usize| match kind {
            0 => server.post(
                "runs",
                json!({"workflow": "script", "id": format!("r{number}")}),
            ),
            1 => server.post("runs/target/signals", json!({"name": "s"})),
            2 => server.post("events", json!({"name": "e"})),
            _ => server
                .api("PUT", &format!("variables/v{number}"))
                .json(json!({"value": 1})),
        };
        std::thread::scope(|scope| {
            for (kind, count) in acknowledged.iter().enumerate() {
                scope.spawn(move || {
                    while let Some(answer) = request(kind, count.load(Ordering::SeqCst)).try_send()
                    {
                        assert!(answer.status < 300, "{answer:?}");
                        count.fetch_add(1, Ordering::SeqCst);
                    }
                });
            }
            wait_until("many are acknowledged", || {
                acknowledged
                    .iter()
                    .all(|count| count.load(Ordering::SeqCst) > 30)
            });
            process.kill();
        });
        server.start_again();
        let tables = [
            "runs WHERE run <> 'target'",
            "inbox",
            "events WHERE name = 'e'",
            "variables",
        ];
        for (table, count) in tables.iter().zip(acknowledged.map(AtomicUsize::into_inner)) {
            assert!(
                (count..=count + 1).contains(&(server.host.count(table) as usize)),
                "{table}: {count} were acknowledged"
            );
        }
        server.result("r30");
    }
}

#[test]
fn an_idempotency_key_makes_a_start_a_signal_or_an_event_happen_once() {
    for mut server in Server::both() {
        let start = json!({"workflow": "script", "input": [{"signal": "never"}]});
        let once = |server: &Server, path: &str, body| {
            server.post(path, body).header("Idempotency-Key", "k")
        };
        let id = once(&server, "runs", start.clone()).ok()["id"].take();
        let signals = format!("runs/{}/signals", text(&id));
        for is_repeat in [false, true] {
            assert_eq!(
                once(&server, &signals, json!({"name": "s"})).ok()["duplicate"],
                is_repeat
            );
            assert_eq!(
                once(&server, "events", json!({"name": "e"})).ok()["duplicate"],
                is_repeat
            );
            server.crash();
        }
        assert_eq!(
            once(&server, "runs", start).ok(),
            json!({"id": id, "outcome": "found", "run": null})
        );
        once(&server, "runs", json!({"workflow": "script"})).refused(
            422,
            "key-reused",
            "different request",
        );
        assert_eq!(
            ["runs", "inbox", "events"].map(|table| server.host.count(table)),
            [1; 3]
        );
    }
}

#[test]
fn pages_neither_skip_nor_repeat_while_runs_start() {
    for server in Server::both() {
        (0..7).for_each(|number| server.start(&format!("r{number}"), json!([])));
        let (mut seen, mut query) = (Vec::new(), String::new());
        for page in 0.. {
            let listed = server.get(&format!("runs?limit=3{query}"));
            seen.extend(
                items(&listed["items"])
                    .iter()
                    .map(|run| text(&run["id"]).to_owned()),
            );
            server.start(&format!("late{page}"), json!([]));
            let Some(next) = listed["next"].as_str() else {
                break;
            };
            query = format!("&cursor={next}");
        }
        assert_eq!(seen, ["r6", "r5", "r4", "r3", "r2", "r1", "r0"]);
    }
}

#[test]
fn a_long_poll_gives_the_run_as_it_is_and_updates_are_streamed() {
    let server = Server::sqlite();
    let mut read_until = server.api("GET", "updates?run=run").stream();
    read_until("event: ready");
    server.start("other", json!([]));
    let waited = server
        .post(
            "runs?wait=1",
            json!({"workflow": "script", "id": "run", "input": [{"signal": "go"}]}),
        )
        .ok();
    assert!(waited["run"]["result"].is_null() && waited["run"]["id"] == "run");
    read_until("waiting");
    server.signal("run", "go");
    let data: Vec<_> = read_until("succeeded")
        .lines()
        .filter_map(|line| line.strip_prefix("data: "))
        .skip(1)
        .map(String::from)
        .collect();
    assert_eq!(
        data,
        ["running", "waiting", "succeeded"]
            .map(|status| json!({"id": "run", "status": status}).to_string())
    );
}

#[test]
fn every_error_code_is_in_the_manual() {
    let manual = std::fs::read_to_string(guests::source("docs/errors.md")).unwrap();
    Code::iter().for_each(|code| assert_contains(&manual, &format!("`{code}`")));
}
