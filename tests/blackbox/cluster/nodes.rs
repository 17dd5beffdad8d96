use std::collections::BTreeSet;
use std::thread::scope;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::*;

fn pair(args: &[&str]) -> (Server, Server) {
    let first = Server::on(Host::postgres(), args);
    let second = Server::bare(first.host.sibling(), args);
    (first, second)
}

#[test]
fn a_parked_run_resumes_on_a_node_that_has_never_seen_its_plugin() {
    let mut first = Server::on(Host::postgres(), &[] as &[&str]);
    first.start(
        "run",
        json!([{"write": "file", "text": "kept"}, {"signal": "go"}, {"read": "file"}]),
    );
    first.parked("run", "signal go");
    first.take_process().kill();

    let host = first.host.sibling();
    std::fs::remove_file(host.data().join("compiled")).unwrap();
    let second = Server::bare(host, &[] as &[&str]);
    second.signal("run", "go");
    assert_eq!(second.result("run")[2], "kept");
}

#[test]
fn a_node_wakes_and_watches_the_runs_that_another_has_in_memory() {
    let (first, second) = pair(&[]);
    let mut updates = second.api("GET", "updates").stream();
    first.start("run", json!([{"signal": "go"}, {"event": "paid"}]));
    second.parked("run", "signal go");
    second.signal("run", "go");
    second.parked("run", "event paid");
    second.publish("paid", None, json!(7));
    assert_eq!(second.result("run")[1]["data"], 7);
    assert_contains(&updates("succeeded"), "waiting");
}

#[test]
fn f7_a_node_that_thaws_after_its_lease_commits_nothing_and_sends_nothing() {
    let ((mut frozen, other), mock) = (pair(&[]), Mock::echo());
    let script = json!([{"signal": "go"}, {"compute_ms": 3000}, {"http": mock.url("/"), "method": "POST"}, {"increment": "count"}]);
    frozen.start("run", script);
    frozen.parked("run", "signal go");
    frozen.signal("run", "go");
    let process = frozen.take_process();
    let begun = process.cpu_time() + Duration::from_millis(30);
    wait_until("its slice computes", || process.cpu_time() > begun);
    process.signal(Signal::STOP);
    let ended = other.ended("run", "succeeded");

    process.signal(Signal::CONT);
    // A drain lets its slice end, and try to commit.
    process.terminate();
    process.succeeds();
    assert_eq!(other.run("run"), ended);
    assert_eq!(mock.requests().len(), 1);
    assert_eq!(other.get("variables/count")["value"], 1);
}

#[test]
fn a_dead_nodes_request_is_sent_again_by_another_only_with_its_idempotency_key() {
    let ((mut dying, other), mock) = (pair(&[]), Mock::echo());
    mock.hold();
    dying.start(
        "plain",
        json!([{"http": mock.url("/plain"), "method": "POST"}]),
    );
    dying.start("keyed", json!([{"http": mock.url("/keyed"), "method": "POST", "headers": {"Idempotency-Key": "k"}}]));
    mock.wait_for_requests(2);
    dying.take_process().kill();
    mock.release();
    assert_contains(
        text(&other.result("plain")[0]["message"]),
        "outcome unknown",
    );
    assert_eq!(other.result("keyed")[0]["status"], 200);
    let count = |path| mock.requests().iter().filter(|it| it.path == path).count();
    assert_eq!([count("/plain"), count("/keyed")], [1, 2]);
}

#[test]
fn a_node_that_drains_finishes_its_requests_and_hands_over_its_runs() {
    let ((mut leaving, other), mock) = (pair(&["--drain=10m"]), Mock::echo());
    mock.hold();
    leaving.start(
        "run",
        json!([{"http": mock.url("/"), "method": "POST"}, {"pause": "1ms"}]),
    );
    mock.wait_for_requests(1);
    let process = leaving.take_process();
    process.terminate();
    let process = process.says("stopping");
    mock.release();
    process.succeeds();
    assert_eq!(other.host.count("nodes"), 1);
    assert_eq!(other.result("run")[0]["status"], 200);
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn a_schedule_fires_once_however_many_nodes_there_are() {
    let (first, _second) = pair(&[]);
    let _third = Server::bare(first.host.sibling(), &[] as &[&str]);
    first.deploy("tick", "[[trigger.schedule]]\ncron = '* * * * * *'");
    wait_until("it has fired", || first.list("workflow=tick").len() >= 4);
    let runs = first.list("workflow=tick");
    let times = runs
        .iter()
        .map(|run| first.result(text(&run["id"]))["scheduled_at"].to_string());
    assert_eq!(BTreeSet::from_iter(times).len(), runs.len());
}

#[test]
fn starts_and_events_that_race_on_two_nodes_count_as_on_one() {
    const EVENTS: i64 = 60;
    let (first, second) = pair(&["--keep-warm=0s"]);
    first.deploy("single", "overlap = 'skip'");
    first.start(
        "reader",
        json!([{"repeat": 2 * EVENTS, "each": {"event": "tick"}}]),
    );
    scope(|threads| {
        for (offset, node) in [(0, &first), (EVENTS, &second)] {
            threads.spawn(move || {
                for number in 0..EVENTS {
                    let start = json!({"workflow": "single", "key": number.to_string(), "input": [{"signal": "never"}]});
                    node.post("runs", start).ok();
                    node.publish("tick", None, json!(offset + number));
                }
            });
        }
    });
    assert_eq!(first.list("workflow=single").len() as i64, EVENTS);
    let seen = Vec::from_iter(
        items(&first.result("reader")[0])
            .iter()
            .map(|wait| integer(&wait["data"])),
    );
    for sent in [0..EVENTS, EVENTS..2 * EVENTS] {
        assert!(
            seen.iter()
                .copied()
                .filter(|number| sent.contains(number))
                .eq(sent.clone()),
            "{seen:?}"
        );
    }
}

#[test]
fn an_event_whose_transaction_commits_late_is_not_skipped() {
    let (first, second) = pair(&[]);
    first.host.sql(
        "CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END';
         CREATE TRIGGER late AFTER INSERT ON events FOR EACH ROW WHEN (NEW.data = '1') EXECUTE FUNCTION linger()",
    );
    first.start("reader", json!([{"event": "tick"}, {"event": "tick"}]));
    first.parked("reader", "event tick");
    scope(|threads| {
        threads.spawn(|| first.publish("tick", None, json!(1)));
        let lingering =
            "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
        wait_until("the first lingers", || {
            first.host.count(lingering) + first.host.count("events") > 0
        });
        second.publish("tick", None, json!(2));
    });
    assert_eq!(each(&second.result("reader"), "data"), json!([1, 2]));
}
