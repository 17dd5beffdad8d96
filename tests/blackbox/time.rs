//! Pauses, snoozes and deadlines.

use chrono::{DateTime, Datelike, Utc, Weekday};
use chrono_tz::Tz;
use serde_json::{Value, json};

use crate::harness::*;

fn target_in(zone: Tz, outcome: &Value) -> DateTime<Tz> {
    let target = DateTime::from_timestamp_millis(integer(&outcome["target"]));
    target.unwrap().with_timezone(&zone)
}

#[track_caller]
fn assert_target(outcome: &Value, expected: &str) {
    assert_eq!(target_in(Tz::UTC, outcome).to_string(), expected);
    length(outcome);
}

#[test]
fn t1_a_pause_takes_text_or_an_amount_and_defaults_to_a_second() {
    for host in Host::both() {
        let script = json!([
            {"pause": "2h30m"},
            {"pause": "1 day"},
            {"pause_amount": [1.5, "hours"]},
            {"default_pause": "fixed"},
            {"pause": "1 month"},
            {"pause_amount": [-1, "days"]},
        ]);
        let got = host.script("run", script).skip_time().json();
        for (outcome, millis) in items(&got).iter().zip([9000, 86400, 5400, 1]) {
            assert_waited(outcome, millis * SECOND);
        }
        assert_eq!(got[4]["error"], "invalid-time");
        assert_eq!(got[5]["error"], "invalid-time");
    }
}

#[test]
fn t2_a_random_pause_is_in_its_range_and_drawn_once() {
    for host in Host::both() {
        let script = json!([
            {"repeat": 8, "each": {"pause_random": ["1h", "2h"]}},
            {"default_pause": "random"},
            {"pause_random": ["2h", "1h"]},
        ]);
        let run = host.script("run", script);
        run.killed_when_parked("pause");
        let drawn: DateTime<Utc> = text(&host.show("run")["wake_at"]).parse().unwrap();

        let got = run.skip_time().json();
        assert_eq!(got[0][0]["target"], drawn.timestamp_millis());
        let lengths: Vec<_> = items(&got[0]).iter().map(length).collect();
        let (min, max) = (lengths.iter().min().unwrap(), lengths.iter().max().unwrap());
        assert!(HOUR - 1 <= *min && min + SECOND < *max && *max <= 2 * HOUR + 1);
        assert!((999..=2001).contains(&length(&got[1])));
        assert_eq!(got[2]["error"], "invalid-time");
    }
}

#[test]
fn t3_a_snooze_takes_a_date_an_epoch_or_a_phrase_with_modifiers_and_an_offset() {
    for host in Host::both() {
        let script = json!([
            {"until": ""},
            {"until": "tomorrow 9am"},
            {"until": "2090-03-05 09:00"},
            {"until": "3800000000"},
            {"until": "2091-03-05 09:00", "modifiers": "+1d -30m"},
            {"until": "2092-03-05 09:00", "tz_offset": "3600"},
            {"until": "when pigs fly"},
        ]);
        let got = host.script("run", script).skip_time().json();
        assert_waited(&got[0], 0);
        let today = target_in(Tz::UTC, &got[0]).date_naive();
        assert_target(
            &got[1],
            &format!("{} 09:00:00 UTC", today.succ_opt().unwrap()),
        );
        assert_target(&got[2], "2090-03-05 09:00:00 UTC");
        assert_eq!(got[3]["target"], 3_800_000_000 * SECOND);
        assert_target(&got[4], "2091-03-06 08:30:00 UTC");
        assert_target(&got[5], "2092-03-05 10:00:00 UTC");
        assert_eq!(got[6]["error"], "invalid-time");
    }
}

#[test]
fn t4_a_time_of_day_is_the_next_one_in_the_tenants_zone() {
    for host in Host::both() {
        host.hibernal(&["tenant", "zone", "Asia/Tokyo"]).succeeds();
        let script = json!([
            {"at_time": "9am"},
            {"at_time": "09:00"},
            {"repeat": 6, "each": {"at_time": "9am", "business_day": true}},
        ]);
        let got = host.script("run", script).skip_time().json();
        let first = target_in(Tz::Asia__Tokyo, &got[0]);
        assert_eq!(first.time().to_string(), "09:00:00");
        assert!((0..=DAY).contains(&length(&got[0])));
        let days = (1..).map(|days| first + chrono::Days::new(days));
        assert_eq!(
            Some(target_in(Tz::Asia__Tokyo, &got[1])),
            days.clone().next()
        );
        let weekend = [Weekday::Sat, Weekday::Sun];
        let business_days = days.skip(1).filter(|day| !weekend.contains(&day.weekday()));
        for (outcome, day) in items(&got[2]).iter().zip(business_days) {
            assert_eq!(target_in(Tz::Asia__Tokyo, outcome), day);
        }
    }
}

#[test]
fn t5_a_target_in_the_past_continues_at_once() {
    for host in Host::both() {
        let got = host.script("run", json!([{"until": "2001-01-01"}])).json();
        assert_target(&got[0], "2001-01-01 00:00:00 UTC");
    }
}

#[test]
fn t6_an_outcome_is_filled_in_after_a_real_park() {
    for host in Host::both() {
        let script = json!([{"now": null}, {"default_pause": "fixed"}, {"now": null}]);
        let finished = host.script("run", script).succeeds();
        let got = finished.json();
        let outcome = &got[1];
        assert_waited(outcome, SECOND);
        assert!(integer(&outcome["target"]) >= integer(&got[0]) + SECOND);
        assert!(integer(&outcome["resumed_at"]) <= integer(&got[2]));
        let seconds = outcome["waited_seconds"].as_f64().unwrap();
        assert!((seconds * 1000.0 - integer(&outcome["waited_ms"]) as f64).abs() <= 1.0);
        assert_eq!(outcome["timed_out"], false);
        assert_eq!(host.show("run")["parks"], 1);
    }
}

/// A component has a function for each kind, so only a wait that is written as JSON can get this wrong.
#[test]
fn t7_a_wait_takes_exactly_one_kind() {
    for wait in [
        json!({}),
        json!({"for": "1h", "until": "tomorrow"}),
        json!({"until": "tomorrow", "at_time": "9am"}),
    ] {
        hibernal(&["when", &wait.to_string()]).fails("exactly one");
    }
}

#[test]
fn t8_every_wait_is_committed_however_short_and_none_is_too_long() {
    for host in Host::both() {
        let script =
            json!([{"pause": "0ms"}, {"pause": "1ms"}, {"sleep_ms": 1}, {"pause": "20ms"}]);
        let got = host.script("short", script).json();
        assert_waited(&got[1], 1);
        assert_waited(&got[3], 20);
        assert_eq!(host.show("short")["parks"], 4);

        let long = host.script("long", json!([{"until": "9999-01-01"}]));
        long.killed_when_parked("snooze");
        assert_eq!(host.show("long")["wake_at"], "9999-01-01T00:00:00Z");
        assert_target(&long.skip_time().json()[0], "9999-01-01 00:00:00 UTC");
    }
}

#[test]
fn t9_f8_the_zone_is_the_waits_else_the_tenants_and_never_the_machines() {
    for host in Host::both() {
        let script = json!([
            {"pause": "36h"},
            {"until": "2090-01-10 09:00"},
            {"until": "2090-02-10 09:00", "zone": "America/New_York"},
        ]);
        let run = |id| host.script(id, script.clone()).env("TZ", "Asia/Kathmandu");
        let zone = host.hibernal(&["tenant", "zone"]);
        assert_eq!(zone.env("TZ", "Asia/Kathmandu").succeeds().stdout, "UTC\n");
        let in_utc = run("utc").skip_time().json();
        zone.arg("Pacific/Kiritimati").succeeds();
        let far_away = run("far").skip_time().json();

        assert_target(&in_utc[1], "2090-01-10 09:00:00 UTC");
        assert_target(&far_away[1], "2090-01-09 19:00:00 UTC");
        for got in [in_utc, far_away] {
            assert_waited(&got[0], 36 * HOUR);
            assert_target(&got[2], "2090-02-10 14:00:00 UTC");
        }
    }
}

#[test]
fn t10_a_deadline_ends_any_wait_and_there_is_none_by_default() {
    for host in Host::both() {
        let exceeds = |call: Call| call.skip_time().fails("error[deadline-exceeded]");
        let waits = [
            json!({"pause": "3d"}),
            json!({"signal": "never"}),
            json!({"sleep_ms": 3 * DAY}),
        ];
        for (number, wait) in waits.iter().enumerate() {
            let run = host.script(&format!("flag-{number}"), json!([wait]));
            exceeds(run.args(&["--deadline", "1d"]));
        }
        exceeds(host.script("own", json!([{"deadline": "1d"}, waits[1]])));
        let under_manifest = |id| {
            host.run(id, &guests::revised_script())
                .input(json!([waits[0]]))
        };
        exceeds(under_manifest("manifest"));
        under_manifest("overridden")
            .args(&["--deadline", "4d"])
            .skip_time()
            .succeeds();

        let failed = host.show("manifest");
        let time = |name: &str| text(&failed[name]).parse::<DateTime<Utc>>().unwrap();
        assert_eq!(
            (time("deadline") - time("started_at")).num_milliseconds(),
            2 * DAY
        );
        assert!(time("updated_at") >= time("deadline"));
        host.script("none", json!([{"pause": "1000d"}]))
            .skip_time()
            .succeeds();
        assert_eq!(host.show("none")["deadline"], Value::Null);
    }
}

#[test]
fn f9_long_waits_neither_fire_early_nor_overflow() {
    for host in Host::both() {
        for days in [25, 50, 3653] {
            let id = format!("{days} days");
            let script =
                json!([{"pause": id}, {"now": null}, {"sleep_ms": days * DAY}, {"now": null}]);
            let run = host.script(&id, script);
            run.killed_when_parked("pause");
            assert_eq!(host.show(&id)["status"], "snoozed");
            let got = run.skip_time().json();
            assert_waited(&got[0], days * DAY);
            assert_eq!((integer(&got[3]) - integer(&got[1])) / DAY, days);
        }
    }
}

#[test]
fn f10_chained_and_looped_delays_each_wait_in_full() {
    for host in Host::both() {
        let script =
            json!([{"pause": "40ms"}, {"pause": "40ms"}, {"repeat": 5, "each": {"pause": "40ms"}}]);
        let got = host.script("run", script).json();
        let mut previous_end = 0;
        for outcome in items(&got)[..2].iter().chain(items(&got[2])) {
            assert_waited(outcome, 40);
            assert!(integer(&outcome["target"]) >= previous_end + 40);
            previous_end = integer(&outcome["resumed_at"]);
        }
        assert_eq!(host.show("run")["parks"], 7);
    }
}

#[test]
fn when_gives_every_vectors_target_or_names_its_cause() {
    let vectors = std::fs::read_to_string(guests::source("host/when/tests/when.jsonl")).unwrap();
    assert!(vectors.lines().count() > 100);
    for line in vectors.lines() {
        let vector: Value = serde_json::from_str(line).unwrap();
        let (now, zone) = (text(&vector["now"]), text(&vector["zone"]));
        let when = hibernal(&[
            "when",
            "--now",
            now,
            "--zone",
            zone,
            &vector["wait"].to_string(),
        ])
        .env("TZ", "Asia/Kathmandu");
        match vector["error"].as_str() {
            Some(cause) => _ = when.fails(cause),
            None => assert_eq!(
                when.succeeds().stdout.trim_end(),
                vector["expect"],
                "{line}"
            ),
        }
    }
}
