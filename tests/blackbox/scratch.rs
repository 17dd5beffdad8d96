//! A run's private folder, which is part of its saved state.

use serde_json::json;

use crate::harness::*;

#[test]
fn random_file_operations_across_parks_equal_those_on_a_real_folder() {
    let native = guests::native_output("file_operations");
    for host in Host::both() {
        let run = host
            .run("run", &guests::program("file_operations"))
            .input(DAY);
        run.killed_when_parked("sleep");
        let stdout = run.skip_time().succeeds().stdout;
        for (number, (got, expected)) in stdout.lines().zip(native.lines()).enumerate() {
            assert_eq!(got, expected, "line {number}");
        }
        assert_eq!(stdout.len(), native.len());
        assert!(integer(&host.show("run")["parks"]) > 100);
    }
}

#[test]
fn nothing_outside_the_folder_can_be_named() {
    let host = Host::sqlite();
    let outside = host.path("outside");
    std::fs::write(&outside, "private").unwrap();
    let script = json!([
        {"read": "../outside"},
        {"write": "../outside", "text": "changed"},
        {"list": ".."},
        {"link": "absolute", "to": outside},
        {"link": "relative", "to": "../outside"},
        {"read": "relative"},
        {"read": outside},
    ]);
    let denied = "PermissionDenied";
    assert_eq!(
        each(&host.script("run", script).json(), "error"),
        json!([denied, denied, denied, denied, null, denied, "NotFound"])
    );
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "private");
}

#[test]
fn each_run_has_its_own_folder() {
    for host in Host::both() {
        let script = json!([{"list": "."}, {"write": "mine"}, {"pause": "1d"}, {"list": "."}]);
        host.script("first", script.clone())
            .killed_when_parked("pause");
        let got = host.script("second", script).skip_time().json();
        assert_eq!([&got[0], &got[3]], [&json!([]), &json!(["mine"])]);
    }
}

#[test]
fn the_quota_holds_across_parks_and_removing_a_file_frees_its_share() {
    for host in Host::both() {
        let script = json!([
            {"resize": "sparse", "bytes": 256 * MIB - 1},
            {"append": "sparse", "text": "!"},
            {"signal": "go"},
            {"write": "more", "text": "!"},
            {"resize": "more", "bytes": 1},
            {"resize": "more", "bytes": 1_u64 << 62},
            {"remove": "sparse"},
            {"write": "more", "text": "!"},
            {"create_files": 20_000},
        ]);
        let run = host.script("run", script);
        run.killed_when_parked("signal go");
        assert!(
            integer(&host.show("run")["snapshot_bytes"]) < MIB as i64,
            "holes are not stored"
        );
        host.signal("run", "go", 0);
        // wasi-libc does not ask why a write failed.
        let (unwritten, full) = ("Uncategorized", "StorageFull");
        assert_eq!(
            each(&run.json(), "error"),
            json!([
                null,
                null,
                null,
                unwritten,
                full,
                full,
                null,
                null,
                "QuotaExceeded"
            ])
        );
    }
}

#[test]
fn the_pieces_of_a_file_go_when_it_is_rewritten_or_removed() {
    for host in Host::both() {
        let rewrite =
            json!({"steps": [{"write": "big", "text": ["x", 5 * MIB]}, {"pause": "1ms"}]});
        let script = json!([
            {"repeat": 3, "each": rewrite},
            {"signal": "written"},
            {"remove": "big"},
            {"signal": "removed"},
        ]);
        let process = host.script("run", script).spawn().parked("signal written");
        let written = host.count("pieces");
        host.signal("run", "written", 0);
        process.parked("signal removed").kill();
        // A block is 32 KiB. The few other pieces are of memory.
        assert!((160..200).contains(&written), "{written} pieces");
        assert!(host.count("pieces") < 40);
    }
}
