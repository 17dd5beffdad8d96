use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::SECRET;
use crate::harness::*;

/// Waits for that many runs of the workflow, and gives their results, oldest first.
fn results(server: &Server, workflow: &str, count: usize) -> Vec<Value> {
    let runs = || server.list(&format!("workflow={workflow}"));
    wait_until("they start", || runs().len() >= count);
    runs()
        .iter()
        .rev()
        .take(count)
        .map(|run| server.result(text(&run["id"])))
        .collect()
}

#[test]
fn c7_a_webhook_starts_a_run_once_for_each_signed_call() {
    for mut server in Server::both() {
        server.put("secrets/hook", json!({"value": SECRET}));
        let url =
            text(&server.deploy("hooked", "[trigger.webhook]\nsecret = 'hook'")["webhook_url"])
                .to_owned();
        let call = |url: &str, id| Web::post(url, json!(7)).headers(signature(SECRET, id, 0, "7"));
        Web::post(&url, json!(7)).refused(401, "unauthorized", "webhook-signature");
        call(&url.replace("/hooked/", "/script/"), "a").refused(
            404,
            "not-found",
            "no such webhook",
        );
        let first = call(&url, "a").ok();
        server.crash();
        assert_eq!(
            call(&url, "a").ok(),
            json!({"id": first["id"], "outcome": "found"})
        );
        assert_eq!(results(&server, "hooked", 1)[0]["body"], 7);
        assert_eq!(server.host.count("runs"), 1);
    }
}

#[test]
fn c7_f8_a_schedule_fires_once_for_each_time_in_its_own_zone() {
    for mut server in Server::both() {
        let daily = server.deploy("daily", "[[trigger.schedule]]\ncron = '30 9 * * *'\nzone = 'Asia/Kathmandu'\n[[trigger.schedule]]\ncron = '0 9 * * *'");
        let times = |detail: &Value| {
            each(&detail["schedules"], "next_at")
                .as_array()
                .unwrap()
                .iter()
                .map(|at| text(at)[11..].to_owned())
                .collect::<Vec<_>>()
        };
        assert_eq!(times(&daily), ["09:00:00Z", "03:45:00Z"]);
        server.put("tenant", json!({"zone": "Asia/Tokyo"}));
        assert_eq!(
            times(&server.get("workflows/daily")),
            ["00:00:00Z", "03:45:00Z"]
        );

        server.deploy("often", "[[trigger.schedule]]\ncron = '* * * * * *'");
        results(&server, "often", 1);
        server.crash();
        let fired = results(&server, "often", 3);
        assert!(
            fired.is_sorted_by(|a, b| text(&a["scheduled_at"]) < text(&b["scheduled_at"])),
            "{fired:?}"
        );
    }
}

#[test]
fn c7_events_and_changed_variables_start_runs() {
    for server in Server::both() {
        server.deploy(
            "big",
            "[[trigger.event]]\nevent = 'order'\nfilter = 'event.total > 10'",
        );
        server.deploy("watcher", "[[trigger.variable]]\nname = 'rate'");
        assert_eq!(
            server.publish("order", None, json!({"total": 5}))["unmatched"][0]["workflow"],
            "big"
        );
        let started =
            server.publish("order", Some("7"), json!({"total": 50}))["started"]["ids"][0].take();
        assert_eq!(
            (
                server.result(text(&started)),
                &server.run(text(&started))["key"]
            ),
            (json!({"total": 50}), &json!("7"))
        );
        server.start(
            "setter",
            json!([{"set": "rate", "value": 1.5}, {"publish": "order", "data": {"total": 11}}]),
        );
        assert_eq!(server.result("setter")[1]["data"]["started"]["count"], 1);
        assert_eq!(results(&server, "watcher", 1)[0]["value"], 1.5);
    }
}

#[test]
fn c2_c7_a_poll_starts_one_run_for_each_new_record_and_those_can_wait() {
    for mut server in Server::both() {
        let record = |id: i32| json!([{"event": "go", "id": id}]);
        let rows = Arc::new(Mutex::new(json!([record(1), record(2)])));
        let served = rows.clone();
        let mock = Mock::start(move |_| {
            Reply::ok(json!({"page": {"rows": *served.lock().unwrap()}}).to_string())
        });
        server.put("secrets/token", json!({"value": "Bearer t"}));
        let poll = "every = '1s'\nrecords = 'page.rows'\nid = 'record[0].id'\nsecret_headers.authorization = 'token'";
        server.deploy(
            "polled",
            &format!("[[trigger.poll]]\nurl = '{}'\n{poll}", mock.url("/rows")),
        );
        wait_until("two records wait", || {
            server.list("status=waiting").len() == 2
        });
        server.crash();
        *rows.lock().unwrap() = json!([record(2), "not a record", record(3), record(1)]);
        wait_until("the bad record is reported", || {
            server.get("workflows/polled")["schedules"][0]["last_error"].is_string()
        });
        assert_eq!(server.list("").len(), 3);
        server.publish("go", None, json!(1));
        assert_eq!(results(&server, "polled", 3).len(), 3);
        assert_eq!(mock.requests()[0].headers["authorization"], "Bearer t");
    }
}

#[test]
fn a_manifest_with_a_mistake_is_refused_at_deploy() {
    let server = Server::sqlite();
    for (manifest, cause) in [
        ("[[trigger.schedule]]\ncron = '61 * * * *'", "61 * * * *"),
        (
            "[[trigger.schedule]]\ncron = '0 9 * * *'\nzone = 'Mars/Olympus'",
            "Mars/Olympus",
        ),
        ("key = 'imput.id'", "imput is not known"),
        ("overlap = 'wait'", "unknown variant `wait`"),
        ("[retry]\ndelay = '1 month'", "month"),
        ("[triger.webhook]", "unknown field `triger`"),
    ] {
        server
            .api("PUT", "workflows/bad")
            .body(guests::script_with(manifest))
            .refused(400, "invalid-input", cause);
    }
    assert_eq!(server.host.count("workflows"), 1);
}
