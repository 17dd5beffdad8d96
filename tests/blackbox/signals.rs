//! Signals, each sent from another process, and groups of waits.

use serde_json::{Value, json};

use crate::harness::*;

/// Starts the script only once these signals are stored, and gives its outcomes.
fn after_signals(host: &Host, signals: &[(&str, i64)], script: Value) -> Value {
    let run = host.script("run", json!([{"signal": "start"}, {"steps": script}]));
    run.killed_when_parked("signal start");
    for (name, payload) in signals.iter().chain(&[("start", 0)]) {
        host.signal("run", name, payload);
    }
    run.skip_time().json()[1].take()
}

#[test]
fn a_signal_resumes_the_run_that_waits_for_it_and_no_other() {
    for host in Host::both() {
        let script = json!([{"signal": "go"}]);
        host.script("other", script.clone())
            .killed_when_parked("signal go");
        let process = host.script("run", script).spawn().parked("signal go");
        host.signal("run", "something else", 1);
        host.signal("run", "go", json!({"by": "Zoë"}));
        assert_eq!(process.succeeds().json()[0]["data"], json!({"by": "Zoë"}));
        assert_eq!(host.show("other")["wake_at"], Value::Null);
    }
}

#[test]
fn early_signals_are_kept_in_order_for_each_name() {
    for host in Host::both() {
        let script = json!([{"signal": "b"}, {"signal": "a"}, {"signal": "a"}, {"signal": "b"}]);
        let got = after_signals(&host, &[("a", 1), ("b", 2), ("a", 3), ("b", 4)], script);
        assert_eq!(each(&got, "data"), json!([2, 1, 3, 4]));
    }
}

#[test]
fn a_name_is_the_same_however_its_accents_are_encoded() {
    let script = json!([{"signal": "pay\u{e9}", "timeout": "1h"}]);
    let got = after_signals(&Host::sqlite(), &[("paye\u{301}", 1)], script);
    assert_eq!(got[0]["data"], 1);
}

#[test]
fn a_signal_to_an_unknown_or_ended_run_is_refused() {
    for host in Host::both() {
        host.script("done", json!([])).succeeds();
        host.script("failed", json!([{"fail": "no"}])).fails("no");
        let signal = |id| host.hibernal(&["signal", id, "go"]);
        signal("nobody").fails("error[not-found]: there is no run nobody");
        signal("done").fails("error[run-ended]: run done has already ended: it succeeded");
        signal("failed").fails("error[run-ended]: run failed has already ended: it failed");
    }
}

#[test]
fn a_timeout_is_an_error_unless_the_wait_continues_with_a_default() {
    for host in Host::both() {
        let script = json!([
            {"signal": "go", "timeout": "1h"},
            {"signal": "go", "timeout": "2h", "default": {"late": true}},
            {"signal": "go", "timeout_at": "3800000000", "default": null},
            {"signal": "go", "timeout": "0s"},
        ]);
        let got = host.script("run", script).skip_time().json();
        assert_eq!(
            each(&got, "error"),
            json!(["timed-out", null, null, "invalid-time"])
        );
        assert_contains(text(&got[0]["message"]), "signal go");
        assert_waited(&got[1], 2 * HOUR);
        assert_eq!(got[1]["timed_out"], true);
        assert_eq!(got[1]["data"], json!({"late": true}));
        assert_eq!(got[2]["target"], 3_800_000_000 * SECOND);
    }
}

#[test]
fn a_signal_that_comes_after_the_timeout_is_late_even_if_no_host_was_there() {
    for host in Host::both() {
        let script = json!([
            {"signal": "go", "timeout": "1ms", "hold": "hasty"},
            {"signal": "start"},
            {"wait": "hasty"},
            {"signal": "go"},
        ]);
        let run = host.script("run", script);
        run.killed_when_parked("signal start");
        host.signal("run", "start", 0);
        host.signal("run", "go", 1);
        let got = run.json();
        assert_eq!(got[2]["error"], "timed-out");
        assert_eq!(got[3]["data"], 1);
    }
}

#[test]
fn any_takes_only_the_first_to_have_come() {
    for host in Host::both() {
        let script = json!([
            {"signal": "b", "hold": "b"},
            {"any": [{"signal": "a"}, "b", {"pause": "1h"}], "timeout": "1d"},
            {"wait": "b"},
            {"signal": "a", "timeout": "1h"},
            {"any": [{"signal": "a"}, {"pause": "2h"}, {"pause": "1h"}], "timeout": "1d"},
            {"any": [{"signal": "a"}], "timeout": "1d"},
            {"any": [], "timeout": "1d"},
        ]);
        let got = after_signals(&host, &[("b", 1), ("a", 2)], script);
        assert_eq!(got[1]["met"], json!([1]));
        assert_eq!([&got[2]["data"], &got[3]["data"]], [1, 2]);
        assert_eq!(got[4]["met"], json!([2]));
        assert_eq!(got[5]["error"], "timed-out");
        assert_eq!(got[6]["error"], "invalid-input");
    }
}

#[test]
fn all_needs_every_member_and_takes_nothing_if_it_times_out() {
    for host in Host::both() {
        let script = json!([
            {"all": [{"signal": "a"}, {"signal": "never"}], "timeout": "1h"},
            {"all": [{"signal": "a"}, {"pause": "1h"}], "timeout": "1d"},
            {"all": [{"signal": "never"}, {"signal": "b"}], "timeout": "1h", "default": null},
            {"signal": "a", "timeout": "1h"},
        ]);
        let got = after_signals(&host, &[("a", 1), ("b", 2)], script);
        assert_eq!(each(&got, "met"), json!([null, [0, 1], [1], null]));
        assert_eq!(
            each(&got, "error"),
            json!(["timed-out", null, null, "timed-out"])
        );
        assert!(integer(&got[1]["waited_ms"]) >= HOUR - SECOND);
    }
}

#[test]
fn two_waits_for_one_name_each_need_their_own_signal() {
    for host in Host::both() {
        let script = json!([
            {"signal": "vote", "hold": "first"},
            {"signal": "vote", "hold": "second"},
            {"all": ["first", "second"], "timeout": "1d"},
            {"wait": "first"},
            {"wait": "second"},
            {"all": [{"signal": "vote"}, {"signal": "vote"}], "timeout": "1d"},
        ]);
        let got = after_signals(&host, &[("vote", 1), ("vote", 2), ("vote", 3)], script);
        assert_eq!([&got[3]["data"], &got[4]["data"]], [1, 2]);
        assert_eq!(got[5]["error"], "timed-out");
    }
}

#[test]
fn f1_a_signal_before_during_or_after_the_parks_commit_resumes_once() {
    for host in Host::both() {
        // The slices grow from far shorter than the gap between two signals to longer than it.
        let laps = (0..30).map(|lap| json!([{"signal": "go"}, {"compute_ms": lap * 2}]));
        let laps: Vec<_> = laps.map(|steps| json!({"steps": steps})).collect();
        let script = json!([{"steps": laps}, {"signal": "go", "timeout": "1ms"}]);
        let process = host.script("run", script).spawn().parked("signal go");
        (0..30).for_each(|number| host.signal("run", "go", number));
        let got = process.succeeds().json();
        let taken = items(&got[0]).iter().map(|lap| integer(&lap[0]["data"]));
        assert_eq!(Vec::from_iter(taken), Vec::from_iter(0..30));
        assert_eq!(got[1]["error"], "timed-out");
    }
}

#[test]
fn f3_the_timeout_of_a_wait_that_is_over_leaves_the_next_alone() {
    for host in Host::both() {
        let script = json!([
            {"signal": "go", "timeout": "1h", "hold": "first"},
            {"wait": "first"},
            {"signal": "go", "timeout": "3h", "default": "late"},
            {"wait": "first"},
        ]);
        let got = after_signals(&host, &[("go", 1)], script);
        assert_eq!(each(&got, "data"), json!([null, 1, "late", 1]));
        assert_waited(&got[2], 3 * HOUR);
    }
}

#[test]
fn f4_a_wait_that_timed_out_or_lost_takes_nothing() {
    for host in Host::both() {
        let script = json!([
            {"signal": "go", "timeout": "1h", "hold": "timed out"},
            {"wait": "timed out"},
            {"signal": "go", "hold": "lost"},
            {"any": ["lost", {"pause": "1h"}], "timeout": "1d"},
            {"signal": "sent"},
            {"wait": "timed out"},
            {"signal": "go", "timeout": "1h"},
        ]);
        let process = host
            .script("run", script)
            .skip_time()
            .spawn()
            .parked("signal sent");
        host.signal("run", "go", 7);
        host.signal("run", "sent", 0);
        let got = process.succeeds().json();
        assert_eq!(got[3]["met"], json!([1]));
        assert_eq!(got[5]["error"], "timed-out");
        assert_eq!(got[6]["data"], 7);
    }
}
