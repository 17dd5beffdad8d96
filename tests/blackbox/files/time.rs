use serde_json::{Value, json};

use super::{begin, in_millis, run};
use crate::harness::*;

/// A file of these waits, whose result lists their outputs.
fn waits(waits: &[&str]) -> String {
    let steps = (0..)
        .zip(waits)
        .map(|(number, wait)| format!("  - id: w{number}\n    wait: {wait}\n"));
    let outputs =
        Vec::from_iter((0..waits.len()).map(|number| format!("steps.w{number}"))).join(", ");
    format!(
        "steps:\n{}result: '{{{{ [{outputs}] }}}}'",
        String::from_iter(steps)
    )
}

#[test]
fn t1_t2_t6_t8_a_pause_lasts_as_long_as_a_components() {
    for host in Host::both() {
        let file = waits(&[
            "",
            "2h30m",
            "1 day",
            "{for: 1.5, unit: hours}",
            "1ms",
            "5000d",
            "{random: {min: 1h, max: 2h}}",
            "{random: }",
        ]);
        let outputs = run(&host, "file", &file).json();
        let script = json!([{"default_pause": true}, {"pause": "2h30m"}, {"pause": "1 day"}, {"pause": "1.5h"}, {"pause": "1ms"}, {"pause": "5000d"}]);
        let component = host.script("component", script).skip_time().json();
        for (position, millis) in [SECOND, 5 * HOUR / 2, DAY, 3 * HOUR / 2, 1, 5000 * DAY]
            .into_iter()
            .enumerate()
        {
            let output = in_millis(&outputs[position]);
            assert_waited(&output, millis);
            assert_waited(&component[position], millis);
            assert_eq!(output["timed_out"], false);
            assert!(output["waited_seconds"].as_f64().unwrap() >= millis as f64 / 1000.0);
        }
        assert!((HOUR - 1..=2 * HOUR + 1).contains(&length(&in_millis(&outputs[6]))));
        assert!((SECOND - 1..=2 * SECOND + 1).contains(&length(&in_millis(&outputs[7]))));
        assert_eq!(host.show("file")["parks"], 8);
    }
}

#[test]
fn t3_t4_t5_t9_a_snooze_ends_when_a_components_does() {
    let host = Host::sqlite();
    host.hibernal(&["tenant", "zone", "Asia/Tokyo"]).succeeds();
    // 2095-03-04 is a Friday.
    let file = waits(&[
        "{until: 2001-01-01}",
        "{until: '{{ input.day }} 12:00', modifiers: '{{ input.early }}'}",
        "{at_time: 09:00, business_day: on}",
        "{at_time: 9am, zone: Europe/Berlin}",
        "{until: 2095-04-01 09:00, tz_offset: 3600}",
        "{until: '{{ input.epoch }}'}",
        "{until: }",
    ]);
    let input = json!({"day": "2095-03-04", "early": "-2h", "epoch": 4_000_000_000_u64});
    let outputs = run(&host, "file", &file)
        .env("TZ", "Pacific/Chatham")
        .input(input)
        .json();
    let script = json!([
        {"until": "2001-01-01"}, {"until": "2095-03-04 12:00", "modifiers": "-2h"},
        {"at_time": "09:00", "business_day": true}, {"at_time": "9am", "zone": "Europe/Berlin"},
        {"until": "2095-04-01 09:00", "tz_offset": "3600"}, {"until": "4000000000"},
    ]);
    let component = host.script("component", script).skip_time().json();
    let targets: Value = items(&outputs)[..6]
        .iter()
        .map(|it| in_millis(it)["target"].take())
        .collect();
    assert_eq!(targets, each(&component, "target"));
    assert_eq!(
        items(&each(&outputs, "target"))[1..4],
        [
            "2095-03-04T01:00:00Z",
            "2095-03-07T00:00:00Z",
            "2095-03-07T08:00:00Z"
        ]
    );
    assert!(integer(&outputs[0]["waited_ms"]) < HOUR && integer(&outputs[6]["waited_ms"]) < HOUR);
}

#[test]
fn t7_t10_a_wait_has_one_kind_and_a_deadline_ends_any() {
    let server = Server::sqlite();
    let two_kinds = "steps:\n  - wait: {for: 1h, at_time: 9am}";
    server.api("PUT", "workflows/two").body(two_kinds).refused(
        400,
        "invalid-input",
        "two:2:21: a wait is of one kind",
    );
    begin(
        &server,
        "late",
        "deadline: 1s\nsteps:\n  - wait: {signal: never}",
    );
    assert_eq!(
        server.ended("late", "failed")["failure"]["code"],
        "deadline-exceeded"
    );
}
