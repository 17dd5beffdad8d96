use std::fs::File;
use std::os::unix::fs::FileExt;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::{Host, Server, integer, items};
use crate::measure::{Samples, now_micros, row};

/// What a small commit costs at the least: a page overwritten in the data folder, and flushed.
fn fsync(host: &Host) -> f64 {
    let file = File::create(host.path("probe")).unwrap();
    let flush = |_| {
        sleep(Duration::from_millis(5));
        let start = Instant::now();
        file.write_all_at(&[1; 4096], 0).unwrap();
        file.sync_data().unwrap();
        start.elapsed().as_micros() as i64
    };
    Samples::new((0..300).map(flush)).millis(50)
}

pub fn events() {
    events_to("just parked", false);
    events_to("after a restart", true);
}

fn events_to(state: &str, restart: bool) {
    const RUNS: usize = 500;
    let mut server = Server::sqlite();
    let ids: Vec<_> = (0..RUNS).map(|number| format!("r{number}")).collect();
    let mut sent = Vec::new();
    for batch in ids.chunks(if restart { RUNS } else { 1 }) {
        for id in batch {
            server.start_keyed("script", id, id, json!([{"event": "go"}, {"now_us": null}]));
            server.parked(id, "event go");
        }
        if restart {
            server.crash();
        }
        for id in batch {
            sleep(Duration::from_millis(5));
            sent.push(now_micros());
            server.publish("go", Some(id), json!({"n": 1}));
            sleep(Duration::from_millis(5));
        }
    }
    let delay = |(id, sent): (&String, i64)| integer(&server.result(id)[1]) - sent;
    let (delays, fsync) = (
        Samples::new(ids.iter().zip(sent).map(delay)),
        fsync(&server.host),
    );
    row(
        &format!("Event to resumed step, {state}, p50"),
        delays.millis(50),
        2.0 * fsync + 1.0,
        "ms",
        &format!(
            "p99 {:.2} ms; an fsync takes {fsync:.2} ms",
            delays.millis(99)
        ),
    );
}

pub fn timers() {
    let server = Server::sqlite();
    let ids: Vec<_> = (0..100).map(|number| format!("r{number}")).collect();
    for (number, id) in ids.iter().enumerate() {
        let steps = json!([{"pause": format!("{}ms", 500 + 7 * number)}, {"now_us": null}]);
        server.start(id, json!([{"repeat": 20, "each": {"steps": steps}}]));
    }
    let results: Vec<_> = ids.iter().rev().map(|id| server.result(id)).collect();
    let waits = results.iter().flat_map(|result| items(&result[0]));
    let late =
        Samples::new(waits.map(|wait| integer(&wait[1]) - 1000 * integer(&wait[0]["target"])));
    assert!(late.0[0] >= 0, "a timer fired early");
    let [least, median, most] = [0, 50, 100].map(|percentile| late.millis(percentile));
    let detail = format!("least {least:.2} ms, p50 {median:.2} ms, most {most:.2} ms");
    row(
        "A timer's lateness, p99",
        late.millis(99),
        10.0,
        "ms",
        &detail,
    );
}

pub fn idle() {
    const WATCHED: Duration = Duration::from_secs(30);
    let mut server = Server::sqlite();
    scope(|threads| {
        for thread in 0..20 {
            let server = &server;
            threads.spawn(move || {
                for id in (0..500).map(|number| format!("r{thread}-{number}")) {
                    server.start(&id, json!([{"event": "go", "timeout": "30d"}]));
                    server.parked(&id, "event go");
                }
            });
        }
    });
    let process = server.take_process();
    let before = process.cpu_time();
    sleep(WATCHED);
    let share = (process.cpu_time() - before).div_duration_f64(WATCHED);
    let detail = format!("{} MB resident", process.resident_bytes() / 1_000_000);
    row(
        "Idle with 10,000 parked runs, of a core",
        100.0 * share,
        1.0,
        "%",
        &detail,
    );
}
