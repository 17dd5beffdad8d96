//! A guest with much live memory, of which a park writes only what changed.

use serde_json::{Value, json};

use crate::harness::*;

fn stored_mib(host: &Host) -> f64 {
    integer(&host.show("run")["snapshot_bytes"]) as f64 / MIB as f64
}

/// What each park says that it saved.
fn saved_kib(stderr: &str) -> Vec<f64> {
    let size = |note: &str| {
        let mut words = note.split([' ', ',', '\n']);
        let amount: f64 = words.next().unwrap().parse().unwrap();
        match words.next().unwrap() {
            "B" => amount / 1024.0,
            "KiB" => amount,
            "MiB" => amount * 1024.0,
            unit => panic!("{unit} is too much"),
        }
    };
    stderr.split("; saved ").skip(1).map(size).collect()
}

#[test]
fn a_small_change_is_a_small_write() {
    for host in Host::both() {
        let lap = json!({"steps": [{"change_heap": 1}, {"pause": "1ms"}]});
        let script = json!([{"allocate_mib": 16}, {"repeat": 100, "each": lap}]);
        let saved = saved_kib(&host.script("run", script).succeeds().stderr);
        assert_eq!(saved.len(), 100);
        assert!(saved[0] > 16_000.0);
        assert!(saved[1..].iter().sum::<f64>() / 99.0 <= 64.0, "{saved:?}");
    }
}

#[test]
fn the_heap_is_intact_and_what_is_stored_is_bounded_across_kills() {
    let script = |wait: &dyn Fn(&str) -> Value| {
        let laps = json!({"repeat": 16, "each": {"steps": [{"change_heap": 512}, wait("lap")]}});
        json!([{"allocate_mib": 12}, wait("full"), laps, wait("worn"), {"heap_checksum": null}])
    };
    let unparked = Host::sqlite()
        .script("run", script(&|_| json!({"now": null})))
        .json();
    let parking = script(&|name| match name {
        "lap" => json!({"checkpoint": null}),
        _ => json!({"signal": name}),
    });
    for host in Host::both() {
        let run = host.script("run", parking.clone());
        let process = run.spawn().says("started");
        wait_until("pieces are staged", || host.count("pieces") > 0);
        process.kill();
        let waits_for = |name: &str| host.show("run")["waiting_for"][0]["name"] == name;
        let process = run.spawn();
        wait_until("the heap is full", || waits_for("full"));
        assert!((12.0..13.0).contains(&stored_mib(&host)));

        host.signal("run", "full", 0);
        process.parked("checkpoint").kill();
        let process = run.spawn();
        wait_until("the laps are done", || waits_for("worn"));
        process.kill();
        // The laps wrote 32 MiB more.
        assert!(stored_mib(&host) < 28.0, "{} MiB", stored_mib(&host));

        host.signal("run", "worn", 0);
        assert_eq!(run.json()[4], unparked[4]);
        assert_eq!([host.count("pieces"), host.count("inbox")], [0, 0]);
    }
}

#[test]
fn a_parked_run_holds_no_memory() {
    let host = Host::sqlite();
    let resident_when_parked = |mib: usize| {
        let script = json!([{"allocate_mib": mib}, {"pause": "1d"}]);
        let process = host.script(&mib.to_string(), script).spawn();
        process
            .says("dropped the instance from memory")
            .resident_bytes() as usize
    };
    let (empty, full) = (resident_when_parked(0), resident_when_parked(128));
    assert!(full < empty + 32 * MIB, "{full} bytes, against {empty}");
}
