use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Host, OwnPostgres, Server, integer};
use crate::measure::{Samples, now_micros, row};

fn pair(postgres: &OwnPostgres) -> (Server, Server) {
    let first = Server::on(Host::at(&postgres.url), &[] as &[&str]);
    let second = Server::bare(first.host.sibling(), &[] as &[&str]);
    (first, second)
}

/// One node has the run in memory, and the other takes the signal.
pub fn wake_across_nodes() {
    let postgres = OwnPostgres::start();
    let (holder, other) = pair(&postgres);
    let delays = Samples::new((0..300).map(|number| {
        let id = format!("r{number}");
        holder.start(&id, json!([{"signal": "go"}, {"now_us": null}]));
        holder.parked(&id, "signal go");
        sleep(Duration::from_millis(5));
        let sent = now_micros();
        other.signal(&id, "go");
        integer(&other.result(&id)[1]) - sent
    }));
    row(
        "Signal to resumed step across nodes, p50",
        delays.millis(50),
        10.0,
        "ms",
        &format!("p99 {:.2} ms", delays.millis(99)),
    );
}

/// From the fault until the last of 200 runs that the node had claimed goes on.
pub fn takeover() {
    for (fault, signal) in [("killed", Signal::KILL), ("frozen", Signal::STOP)] {
        let postgres = OwnPostgres::start();
        let (victim, other) = pair(&postgres);
        let ids = Vec::from_iter((0..200).map(|number| format!("r{number}")));
        for id in &ids {
            victim.start(id, json!([{"signal": "go"}, {"now_us": null}]));
            victim.parked(id, "signal go");
        }
        let struck = now_micros();
        victim.process().signal(signal);
        ids.iter().for_each(|id| other.signal(id, "go"));
        let delays = Samples::new(ids.iter().map(|id| integer(&other.result(id)[1]) - struck));
        let detail = format!("the first after {:.2} s", delays.millis(0) / 1e3);
        row(
            &format!("A {fault} node's runs go on, the last"),
            delays.millis(100) / 1e3,
            10.0,
            "s",
            &detail,
        );
    }
}
