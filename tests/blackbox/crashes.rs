//! `kill -9`, and then the same command again.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_random_number_drawn_before_a_wait_is_unchanged() {
    for host in Host::both() {
        let run = host.script("run", json!([{"random": null}, {"pause": "3d"}]));
        let killed = run.killed_when_parked("pause");
        let finished = run.skip_time().succeeds();
        assert_contains(&finished.stderr, "run run found, snoozed: pause until");
        let drew = format!("drew {}\n", finished.json()[0]);
        assert_contains(&killed.stderr, &drew);
        assert_once(&finished.stderr, "drew");
    }
}

#[test]
fn no_line_is_printed_twice_or_lost_however_often_the_host_is_killed() {
    let native = guests::native_output("three_days");
    for host in Host::both() {
        let run = host.run("run", &guests::program("three_days")).input(200);
        let mut printed = String::new();
        for _ in 0..6 {
            let stdout = run.killed_when_parked("sleep").stdout;
            assert!(stdout.len() > printed.len() && native.starts_with(&stdout));
            printed = stdout;
        }
        assert_eq!(run.skip_time().succeeds().stdout, native);
        assert_eq!(host.show("run")["parks"], 30);
    }
}

#[test]
fn a_slice_that_is_killed_leaves_the_scratch_files_as_of_the_last_park() {
    for host in Host::both() {
        let script = json!([
            {"steps": [
                {"write": "log", "text": "before"},
                {"signal": "calm", "hold": "calm"},
                {"signal": "go"},
            ]},
            {"read": "log"},
            {"list": "."},
            {"steps": [
                {"append": "log", "text": " after"},
                {"write": "extra"},
                {"print": "in the slice"},
                {"spin_unless": "calm"},
                {"pause": "1ms"},
            ]},
            {"read": "log"},
        ]);
        let run = host.script("run", script);
        run.killed_when_parked("signal go");
        let process = run.spawn().says("found");
        host.signal("run", "go", 1);
        let killed = process.busy().kill();
        assert!(!killed.stderr.contains("in the slice"));

        host.signal("run", "calm", 0);
        let finished = run.succeeds();
        let got = finished.json();
        assert_eq!(got[0][2]["data"], 1);
        assert_eq!([&got[1], &got[4]], ["before", "before after"]);
        assert_eq!(got[2], json!(["log"]));
        assert_once(&finished.stderr, "in the slice");
    }
}

#[test]
fn f16_parking_and_being_killed_run_no_destructor() {
    for host in Host::both() {
        let script = json!([{"guarded": [{"pause": "1d"}, {"pause": "1d"}, {"print": "done"}]}]);
        let run = host.script("run", script);
        assert!(!run.killed_when_parked("pause").stderr.contains("guard"));
        let stderr = run.skip_time().succeeds().stderr;
        assert_once(&stderr, "guard");
        assert_contains(&stderr, "done\nthe guard was dropped\n");
    }
}

#[test]
fn a_second_process_cannot_advance_the_same_run() {
    for host in Host::both() {
        let run = host.script("run", json!([{"print": "begun"}, {"signal": "go"}]));
        let first = run.spawn().parked("signal go");
        run.fails("error[conflict]: another process is advancing run run");
        host.script("another", json!([{"pause": "1ms"}])).succeeds();
        host.signal("run", "go", 1);
        assert_once(&first.succeeds().stderr, "begun");
        assert_eq!(host.show("run")["parks"], 1);
    }
}

#[test]
fn processes_that_start_one_run_together_in_a_new_folder_make_it_once() {
    for host in Host::both() {
        let run = host.script("run", json!([{"random": null}, {"pause": "100ms"}]));
        let processes: Vec<_> = (0..4).map(|_| run.spawn()).collect();
        let all: Vec<_> = processes.into_iter().map(|it| it.finish()).collect();
        let again = run.succeeds();
        assert_once(&again.stderr, "drew");
        assert!(all.iter().any(|finished| finished.status.success()));
        for finished in all {
            match finished.status.success() {
                true => assert_eq!(finished.stdout, again.stdout),
                false => assert_contains(&finished.stderr, "another process is advancing"),
            }
        }
    }
}
