//! Far more at once than a node holds in memory. With `HIBERNAL_TEST_FULL_SIZE` set, they are
//! 10,000 events and 100,000 timers.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use crate::harness::*;

/// Over what the server held before the flood, whatever its size.
const MOST_GROWTH: usize = 160 * MIB;

fn size(quick: usize, full: usize) -> usize {
    std::env::var_os("HIBERNAL_TEST_FULL_SIZE").map_or(quick, |_| full)
}

/// Starts a run of a second tenant, which waits for a millisecond or for a day.
fn start_elsewhere(server: &Server, id: &str, pause: &str) -> Value {
    let start = json!({"workflow": "script", "id": id, "input": [{"pause": pause}]});
    let wait = if pause == "1ms" { 300 } else { 0 };
    let start = server.post(&format!("runs?wait={wait}"), start);
    start.header("hibernal-tenant", "other").ok()["run"].take()
}

fn add_tenant(server: &Server) {
    server.post("tenants", json!({"name": "other"})).ok();
    let deploy = server
        .api("PUT", "workflows/script")
        .body(guests::script_with(""));
    deploy.header("hibernal-tenant", "other").ok();
    start_elsewhere(server, "first", "1ms");
}

fn count(server: &Server, runs: &str) -> usize {
    server
        .host
        .count(&format!("runs WHERE tenant = 1 AND {runs}")) as usize
}

#[track_caller]
fn assert_bounded(server: &Server, before: usize) {
    let growth = server
        .process()
        .peak_resident_bytes()
        .saturating_sub(before);
    println!("the server grew by {} MiB", growth / MIB);
    assert!(growth < MOST_GROWTH);
}

#[test]
fn f17_a_flood_of_events_reaches_one_run_in_order() {
    const SENDERS: usize = 20;
    let events = size(400, 10_000);
    for (host, quick_warm) in Host::both().zip([60, 0]) {
        // The script keeps every event, so restoring it at each of 10,000 parks would outlast the test.
        let mut server = Server::on(host, &[format!("--keep-warm={}s", size(quick_warm, 60))]);
        add_tenant(&server);
        server.crash();
        server.start(
            "run",
            json!([{"repeat": events, "each": {"event": "tick"}}]),
        );
        server.parked("run", "event tick");
        let (server, before) = (&server, server.process().peak_resident_bytes());
        std::thread::scope(|scope| {
            for sender in 0..SENDERS {
                scope.spawn(move || {
                    for number in 0..events / SENDERS {
                        server.publish("tick", None, json!([sender, number]));
                        if (sender, number) == (0, events / SENDERS / 2) {
                            assert_eq!(
                                start_elsewhere(server, "meanwhile", "1ms")["status"],
                                "succeeded"
                            );
                        }
                    }
                });
            }
        });
        let taken = each(&server.result("run")[0], "text");
        let stored = server
            .host
            .sql("SELECT data FROM events WHERE name = 'tick' ORDER BY event");
        assert!(
            taken == json!(stored.concat()),
            "they are out of the log's order"
        );
        let mut next = [0; SENDERS];
        for data in items(&taken) {
            let [sender, number]: [usize; 2] = serde_json::from_str(text(data)).unwrap();
            assert_eq!(number, next[sender]);
            next[sender] += 1;
        }
        assert_eq!(next, [events / SENDERS; SENDERS]);
        assert_bounded(server, before);
    }
}

#[test]
fn f17_timers_due_in_one_instant_all_fire_and_another_tenants_waits_behind_few() {
    const PER_PARENT: usize = 500;
    let timers = size(2500, 100_000);
    for mut server in Server::both() {
        add_tenant(&server);
        start_elsewhere(&server, "last", "1d");
        let child = json!({"start": "script", "detached": true, "input": [{"pause": "1d"}]});
        for parent in 0..timers / PER_PARENT {
            server.start(
                &format!("parent-{parent}"),
                json!([{"repeat": PER_PARENT, "each": child}]),
            );
            server.result(&format!("parent-{parent}"));
        }
        let until_none = |server: &Server, status: &str| {
            wait_until(&format!("none is {status}"), || {
                std::thread::sleep(std::time::Duration::from_millis(timers as u64 / 50));
                count(server, &format!("status = '{status}'")) == 0
            });
        };
        until_none(&server, "running");
        assert_eq!(count(&server, "status = 'snoozed'"), timers);
        server.crash();
        let before = server.process().peak_resident_bytes();

        // As `runs wake` does, but in one instant, and the other tenant's just after it.
        let now = UNIX_EPOCH.elapsed().unwrap().as_micros();
        server.host.sql(&format!(
            "UPDATE runs SET wake_at = {now} + CAST(tenant <> 1 AS INTEGER), woken_at = {now} + CAST(tenant <> 1 AS INTEGER) WHERE status = 'snoozed'"
        ));
        until_none(&server, "snoozed");
        assert_eq!(
            count(
                &server,
                "status = 'succeeded' AND parks = 1 AND parent IS NOT NULL"
            ),
            timers
        );
        let ahead = count(
            &server,
            "parent IS NOT NULL AND ended_at < (SELECT ended_at FROM runs WHERE run = 'last')",
        );
        assert_eq!(
            server
                .host
                .sql("SELECT status FROM runs WHERE run = 'last'"),
            [["succeeded"]]
        );
        println!("{ahead} of {timers} ended before the other tenant's");
        assert!(ahead < timers / 2);
        assert_bounded(&server, before);
    }
}
