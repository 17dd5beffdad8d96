//! Programs that know nothing of hibernal, and only call their language's own sleep.

use serde_json::json;

use crate::harness::*;

fn equals_its_native_build(program: &str, at_least_parks: i64) {
    let native = guests::native_output(program);
    for host in Host::both() {
        let run = host.run("run", &guests::program(program)).input(3 * DAY);
        let finished = run.skip_time().succeeds();
        assert_eq!(finished.stdout, native);
        let parks = integer(&host.show("run")["parks"]);
        assert!(parks >= at_least_parks, "only {parks} parks");
        let drops = finished.stderr.matches("dropped the instance").count();
        assert_eq!(drops as i64, parks);
    }
}

#[test]
fn rust_sleeps_for_three_days_in_recursion_closures_and_trait_objects() {
    equals_its_native_build("three_days", 30);
}

#[test]
fn serde_json_sleeps_in_a_visitor() {
    equals_its_native_build("json_visitor", 10);
}

#[test]
fn regex_sleeps_in_a_replace_callback() {
    equals_its_native_build("regex_replace", 23);
}

#[test]
fn rhai_sleeps_in_a_script() {
    equals_its_native_build("interpreter", 10);
}

in_each_language!(its_own_sleep_parks_with_fresh_randomness_and_true_clocks: python, js, go, c);

fn its_own_sleep_parks_with_fresh_randomness_and_true_clocks(language: &str) {
    let (host, guest) = (Host::sqlite(), guests::plugin(&format!("plain/{language}")));
    let seconds = 3 * DAY / SECOND;
    let run = |id| host.run(id, &guest).input(json!({"seconds": seconds}));
    run("killed").killed_when_parked("sleep");
    let results = ["killed", "other"].map(|id| run(id).skip_time().json());
    for result in &results {
        for clock in ["wall", "monotonic"] {
            // JavaScript's clock has whole milliseconds.
            let slept = result[clock].as_f64().unwrap() + 0.001;
            assert_eq!(slept as i64 / 3600, seconds / 3600, "{result}");
        }
        if language != "c" {
            assert_eq!(result["order"], json!([1, 2, 3]));
        }
    }
    assert_ne!(results[0]["random"], results[1]["random"]);
    if matches!(language, "python" | "js") {
        assert_ne!(results[0]["uuid"], results[1]["uuid"]);
    }
}

#[test]
fn components_composed_by_wac_park_in_either_one_with_resources_held() {
    for host in Host::both() {
        let run = host.run("run", &guests::composed());
        run.killed_when_parked("sleep");
        let expected = [
            r#"outer: ["fig"]"#,
            r#"outer: ["oak"]"#,
            "inner: trees had 1",
            r#"outer: ["fig", "pear"]"#,
            "inner: fruit had 2",
        ];
        let stdout = run.skip_time().succeeds().stdout;
        assert_eq!(Vec::from_iter(stdout.lines()), expected);
        assert_eq!(host.show("run")["parks"], 6);
    }
}
