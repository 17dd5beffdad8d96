use serde_json::{Value, json};

use crate::harness::*;

fn did(published: &Value) -> [i64; 4] {
    ["started", "resumed", "kept_for", "cancelled"].map(|what| integer(&published[what]["count"]))
}

#[test]
fn e1_e2_e11_a_key_narrows_an_event_and_publishing_says_what_it_did() {
    for mut server in Server::both() {
        let script = json!([{"event": "paid"}, {"event": "paid"}]);
        for (id, key) in [("a", "1"), ("b", "2"), ("c", "11")] {
            server.start_keyed("script", id, key, script.clone());
            server.parked(id, "event paid");
        }
        server.start("keyless", json!([{"event": "paid"}]));
        server.start_keyed(
            "script",
            "busy",
            "1",
            json!([{"signal": "go"}, {"event": "paid"}]),
        );
        server.parked("keyless", "event paid");
        server.crash();

        assert_eq!(
            did(&server.publish("Paid", Some("2"), json!(0))),
            [0, 0, 1, 0]
        );
        let keyed = server.publish("paid", Some("1"), json!("for 1"));
        assert_eq!(
            (&keyed["resumed"]["ids"], &keyed["kept_for"]["ids"]),
            (&json!(["a"]), &json!(["busy"]))
        );
        server.until("a", "parks again", |run| run["parks"] == 2);
        assert_eq!(
            did(&server.publish("paid", None, json!("for all"))),
            [0, 4, 0, 0]
        );
        assert_eq!(
            each(&server.result("a"), "data"),
            json!(["for 1", "for all"])
        );
        assert_eq!(server.result("keyless")[0]["data"], "for all");
        server.publish("paid", Some("2"), json!("for 2"));
        assert_eq!(
            each(&server.result("b"), "data"),
            json!(["for all", "for 2"])
        );
        assert_eq!(
            server.until("c", "parks again", |run| run["parks"] == 2)["status"],
            "waiting"
        );
        server.signal("busy", "go");
        assert_eq!(server.result("busy")[1]["data"], "for 1");
        assert_eq!(server.host.count("events"), 4, "an event is stored once");
    }
}

#[test]
fn e3_a_key_in_use_allows_skips_queues_or_cancels() {
    for mut server in Server::both() {
        let script = json!([{"signal": "go"}]);
        let start = |server: &Server, id: &str, overlap: &str| {
            let start = json!({"workflow": "script", "id": id, "key": "k", "overlap": overlap, "input": script});
            server.post("runs", start).ok()
        };
        start(&server, "first", "allow");
        server.parked("first", "signal go");
        assert_eq!(
            start(&server, "skipped", "skip"),
            json!({"id": "first", "outcome": "skipped", "run": null})
        );
        for id in ["second", "third"] {
            assert_eq!(start(&server, id, "queue")["outcome"], "queued");
        }
        server.crash();
        server.parked("second", "turn k");
        server.signal("first", "go");
        server.parked("second", "signal go");
        server.parked("third", "turn k");
        assert_eq!(start(&server, "beside", "allow")["outcome"], "started");
        server.parked("beside", "signal go");

        assert_eq!(start(&server, "newest", "cancel")["outcome"], "started");
        for id in ["second", "third", "beside"] {
            server.ended(id, "cancelled");
        }
        server.parked("newest", "signal go");
        server.api("GET", "runs/skipped").gives(404);

        server.deploy("single", "key = 'input.order'\noverlap = 'skip'");
        let run = server
            .post(
                "runs?wait=60",
                json!({"workflow": "single", "input": {"order": 42}}),
            )
            .ok();
        assert_eq!(run["run"]["key"], "42");
        server
            .post("runs", json!({"workflow": "single", "input": {}}))
            .refused(400, "invalid-input", "no business key");
    }
}

#[test]
fn e4_e11_an_event_that_does_not_match_stays_and_the_run_shows_why() {
    for mut server in Server::both() {
        let picky = json!({"event": "paid", "fields": {"amount": "number", "note": "text?"}, "filter": "event.amount >= input[0].total"});
        server.start_keyed(
            "script",
            "run",
            "k",
            json!([{"signal": "go", "total": 50}, picky, {"event": "paid"}, {"event": "paid"}]),
        );
        server.publish("paid", Some("k"), json!({"amount": "early"}));
        server.signal("run", "go");
        server.parked("run", "event paid");
        server.crash();
        let small = server.publish("paid", Some("k"), json!({"amount": 10}));
        assert_eq!(did(&small), [0, 0, 1, 0]);
        assert_contains(text(&small["unmatched"][0]["reason"]), "it is false");
        assert_eq!(
            did(&server.publish("paid", Some("k"), json!({"amount": 50}))),
            [0, 1, 0, 0]
        );

        let amounts = items(&server.result("run"))[1..]
            .iter()
            .map(|it| it["data"]["amount"].clone())
            .collect::<Value>();
        assert_eq!(amounts, json!([50, "early", 10]));
        let timeline = server.timeline("run");
        assert_once(
            &timeline,
            r#"event paid did not match: the field "amount" is not of kind number"#,
        );
        assert_once(
            &timeline,
            "did not match: `event.amount >= input[0].total`: it is false",
        );

        server.start("typo", json!([{"event": "paid", "filter": "evnt.amount > 1"}, {"event": "paid", "fields": {"a": "nubmer"}}]));
        assert_eq!(
            each(&server.result("typo"), "error"),
            json!(["invalid-input", "invalid-input"])
        );
    }
}

#[test]
fn e5_only_events_since_the_start_count_each_once_even_across_a_handover() {
    for mut server in Server::both() {
        server.publish("tick", None, json!("before"));
        let after_handover = json!([{"event": "tick"}, {"event": "tick", "timeout": "50ms"}]);
        let both = json!({"all": [{"event": "tick"}, {"event": "tick"}], "timeout": "1h"});
        server.start(
            "run",
            json!([{"signal": "go"}, {"event": "tick"}, both, {"handover": after_handover}]),
        );
        (1..=4).for_each(|number| _ = server.publish("tick", None, json!(number)));
        server.crash();
        server.signal("run", "go");
        let result = server.result("run");
        assert_eq!(
            (&result[0]["data"], &result[1]["error"]),
            (&json!(4), &json!("timed-out"))
        );
    }
}

#[test]
fn e6_f3_f4_timeouts_end_their_own_wait_and_take_nothing() {
    for mut server in Server::both() {
        server.start(
            "run",
            json!([
                {"event": "e", "timeout": "0s"},
                {"event": "e", "timeout": "20ms"},
                {"event": "e", "timeout": "20ms", "default": "none came"},
                {"any": [{"event": "e"}, {"pause": "1ms"}], "timeout": "1h"},
                {"signal": "go"},
                {"event": "e", "timeout": "300ms"},
                {"all": [{"event": "late"}, {"pause": "600ms"}], "timeout": "1h"},
            ]),
        );
        server.parked("run", "signal go");
        server.publish("e", None, json!("for the new wait"));
        server.signal("run", "go");
        server.until("run", "outlives the earlier timeout", |run| {
            run["waiting_for"][0]["name"] == "late"
        });
        server.crash();
        server.publish("late", None, json!(null));
        let result = server.result("run");
        assert_eq!(
            each(&result, "error"),
            json!(["invalid-time", "timed-out", null, null, null, null, null])
        );
        assert_eq!(
            (&result[2]["timed_out"], &result[2]["data"]),
            (&json!(true), &json!("none came"))
        );
        assert_eq!(
            (&result[5]["data"], &result[6]["met"]),
            (&json!("for the new wait"), &json!([0, 1]))
        );
    }
}

/// The slice read its run before the event came, and looks at the clock only after the timeout.
#[test]
fn what_comes_in_time_wins_even_while_the_run_computes_past_its_timeout() {
    let server = Server::sqlite();
    let timeout = json!({"event": "paid", "timeout": "1500ms", "default": null, "hold": "a"});
    let race =
        json!({"any": [{"signal": "go"}, {"pause": "1500ms"}], "timeout": "1h", "hold": "b"});
    let script = json!([timeout, race, {"checkpoint": null}, {"compute_ms": 1600}, {"wait": "a"}, {"wait": "b"}]);
    server.start("run", script);
    server.until("run", "computes", |run| run["parks"] != 0);
    server.publish("paid", None, json!(1));
    server.signal("run", "go");
    let acknowledged_at = chrono::Utc::now().timestamp_millis();
    let result = server.result("run");
    let has_won = result[4]["data"] == 1 && result[5]["met"] == json!([0]);
    assert!(
        has_won || acknowledged_at >= integer(&result[4]["target"]),
        "{result}"
    );
}

#[test]
fn e7_any_and_all_take_every_kind_of_wait() {
    for mut server in Server::both() {
        let kinds = json!([{"event": "e"}, {"signal": "s"}, {"resume": "l"}, {"change": "v"}, {"child": "$last"}, {"pause": "1h"}]);
        let setup =
            json!({"steps": [{"mint": "l"}, {"start": "script", "input": [{"event": "e"}]}]});
        server.start("all", json!([setup, {"all": kinds, "timeout": "1d"}]));
        server.start("any", json!([setup, {"any": kinds, "timeout": "1d"}]));
        server.start(
            "some",
            json!([setup, {"all": kinds, "timeout": "30ms", "default": null}]),
        );
        for id in ["all", "any"] {
            assert_eq!(items(&server.parked(id, "event e")["waiting_for"]).len(), 6);
        }
        assert_eq!(server.result("some")[1]["timed_out"], true);
        server.crash();
        server.put("variables/v", json!({"value": 1}));
        assert_eq!(server.result("any")[1]["met"], json!([3]));
        server.publish("e", None, json!(1));
        server.signal("all", "s");
        Web::post(&server.label("all", "l"), json!(1)).ok();
        server.act("all", "wake");
        assert_eq!(server.result("all")[1]["met"], json!([0, 1, 2, 3, 4, 5]));
    }
}

#[test]
fn e8_a_signals_sender_can_wait_for_the_reply_or_refusal() {
    for mut server in Server::both() {
        let answering = |how: &str, value| json!({"steps": [{"signal": "ask", "hold": "it"}, {"wait": "it"}, {how: "it", "value": value}]});
        let script = json!([answering("reply", json!(1)), answering("refuse", json!("no")), {"signal": "go"}, answering("reply", json!(3)), {"signal": "ask"}]);
        server.start("target", script);
        let ask = |server: &Server| {
            server
                .post("runs/target/signals?wait=60", json!({"name": "ask"}))
                .ok()
        };
        assert_eq!(
            ask(&server),
            json!({"outcome": "replied", "duplicate": false, "reply": 1, "reason": null})
        );
        server
            .host
            .hibernal(&["signal", "target", "ask", "--wait"])
            .fails("error[refused]: no");

        server.start(
            "asker",
            json!([{"ask": "target"}, {"ask": "target"}, {"ask": "nobody"}]),
        );
        server.parked("asker", "reply target");
        server.crash();
        server.signal("target", "go");
        let result = server.result("asker");
        assert_eq!(result[0]["data"], 3);
        assert_eq!(
            each(&result, "error"),
            json!([null, "run-ended", "not-found"])
        );
    }
}

#[test]
fn e10_an_event_that_cancels_wins_over_a_wait_for_it() {
    for mut server in Server::both() {
        server.deploy(
            "order",
            "[[cancel_on]]\nevent = 'void'\nfilter = 'event.sure'",
        );
        for (id, key) in [("mine", "1"), ("other", "2")] {
            server.start_keyed(
                "order",
                id,
                key,
                json!([{"event": "void", "filter": "event.sure"}]),
            );
            server.parked(id, "event void");
        }
        server.crash();
        assert_eq!(
            did(&server.publish("void", Some("1"), json!({"sure": false}))),
            [0, 0, 1, 0]
        );
        assert_eq!(
            did(&server.publish("void", Some("1"), json!({"sure": true}))),
            [0, 0, 0, 1]
        );
        assert_eq!(
            server.ended("mine", "cancelled")["result"][0]["error"],
            "cancelled"
        );
        assert_eq!(server.run("other")["status"], "waiting");
    }
}

#[test]
fn e12_of_many_that_start_or_signal_at_once_one_starts_and_none_is_dropped() {
    for server in Server::both() {
        let signals = json!({"workflow": "script", "key": "cart", "input": [{"repeat": 8, "each": {"signal": "add"}}], "signal": {"name": "add"}});
        let events = json!({"name": "add", "key": "basket", "start": "script", "data": [{"repeat": 8, "each": {"event": "add"}}]});
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| server.post("runs", signals.clone()).ok());
                scope.spawn(|| server.post("events", events.clone()).ok());
            }
        });
        for key in ["cart", "basket"] {
            let [run] = &server.list(&format!("key={key}"))[..] else {
                panic!("not one run of {key}")
            };
            assert_eq!(items(&server.result(text(&run["id"]))[0]).len(), 8);
        }
    }
}

#[test]
fn e13_a_workflow_shows_what_to_send_and_its_sample_works() {
    let server = Server::sqlite();
    server.deploy("invoice", "[events.paid]\nkey = 'the invoice number'\nfields = { amount = 'number' }\n[[cancel_on]]\nevent = 'void'");
    let guide = server.get("workflows/invoice")["events"].take();
    assert_eq!(each(&guide, "effects"), json!([["resumes"], ["cancels"]]));
    assert_eq!(
        (&guide[0]["key"], &guide[0]["fields"]),
        (&json!("the invoice number"), &json!({"amount": "number"}))
    );
    server.start_keyed(
        "invoice",
        "run",
        "KEY",
        json!([{"event": "paid", "fields": {"amount": "number"}}]),
    );
    let (command, body) = text(&guide[0]["sample"]).split_once(" -d ").unwrap();
    assert_contains(command, &format!("curl '{}/v1/events'", server.url));
    server
        .api("POST", "events")
        .json(body.trim_matches('\''))
        .ok();
    assert!(server.result("run")[0]["data"]["amount"].is_number());
}

#[test]
fn f1_an_event_or_a_call_around_the_parks_commit_resumes_once() {
    const ROUNDS: usize = 60;
    for server in Server::both() {
        let round = json!({"steps": [{"event": "e"}, {"resume": "l"}]});
        let nothing_more = json!({"any": [{"event": "e"}, {"resume": "l"}], "timeout": "50ms"});
        server.start("run", json!([{"mint": "l", "reusable": true}, {"repeat": ROUNDS, "each": round}, nothing_more]));
        let url = server.label("run", "l");
        for number in 0..ROUNDS {
            // Staggered, to land before, in and after the commits.
            std::thread::sleep(std::time::Duration::from_micros(number as u64 * 100));
            server.publish("e", None, json!(number));
            Web::post(&url, json!(number)).ok();
        }
        let result = server.result("run");
        for (number, round) in items(&result[1]).iter().enumerate() {
            assert_eq!(
                (&round[0]["data"], &round[1]["data"]["body"]),
                (&json!(number), &json!(number))
            );
        }
        assert_eq!(result[2]["error"], "timed-out");
    }
}

#[test]
fn f2_an_event_id_counts_once_and_its_second_sender_is_told() {
    for server in Server::both() {
        server.start(
            "run",
            json!([{"event": "e"}, {"event": "e", "timeout": "100ms"}]),
        );
        let send = || {
            server
                .post("events", json!({"name": "e", "id": "one"}))
                .ok()["duplicate"]
                == true
        };
        let duplicates = std::thread::scope(|scope| {
            [scope.spawn(send), scope.spawn(send)].map(|it| it.join().unwrap())
        });
        assert_ne!(duplicates[0], duplicates[1]);
        assert_eq!(server.result("run")[1]["error"], "timed-out");
        server
            .post("events", json!({"name": "e", "id": "one", "data": 2}))
            .refused(422, "key-reused", "different request");
    }
}

#[test]
fn cloudevents_are_taken_in_both_modes() {
    let server = Server::sqlite();
    server.start_keyed(
        "script",
        "run",
        "order 7",
        json!([{"repeat": 2, "each": {"event": "com.example.paid"}}]),
    );
    let structured = json!({"specversion": "1.0", "type": "com.example.paid", "source": "/shop", "id": "1", "subject": "order 7", "data": 1, "ext": 1});
    let send = || {
        server.api("POST", "events").header(
            "content-type",
            "application/cloudevents+json; charset=utf-8",
        )
    };
    assert_eq!(send().body(structured.to_string()).ok()["duplicate"], false);
    assert_eq!(send().body(structured.to_string()).ok()["duplicate"], true);
    let binary = [
        ("specversion", "1.0"),
        ("type", "com.example.paid"),
        ("source", "/till"),
        ("id", "1"),
        ("subject", "order%207"),
    ];
    binary
        .iter()
        .fold(server.post("events", json!(2)), |web, (name, value)| {
            web.header(&format!("ce-{name}"), value)
        })
        .ok();
    assert_eq!(each(&server.result("run")[0], "data"), json!([1, 2]));
}
