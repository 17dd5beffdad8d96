//! The key, the schema's version, and stored data that is damaged or stolen.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::*;

/// A run with a piece of memory and a piece of a file, parked for a day.
fn parked(host: &Host, id: &str) -> Call {
    let script = json!([
        {"print": "from the top"},
        {"allocate_mib": 1},
        {"write": "file", "text": "kept"},
        {"pause": "1d"},
        {"read": "file"},
    ]);
    let run = host.script(id, script);
    run.killed_when_parked("pause");
    run.skip_time()
}

#[test]
fn a_missing_or_wrong_key_is_refused_and_never_replaced() {
    for host in Host::both() {
        let (run, file) = (parked(&host, "run"), host.data().join("key"));
        let key = fs::read(&file).unwrap();
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);

        fs::remove_file(&file).unwrap();
        assert_contains(&run.fails("is missing").stderr, "error[wrong-key]");
        assert!(!file.exists());
        for (wrong, cause) in [
            ("ab".repeat(32), "is not this database's key"),
            ("ab".into(), "is not 64 hexadecimal digits"),
        ] {
            fs::write(&file, &wrong).unwrap();
            run.fails(cause);
            host.hibernal(&["signal", "run", "go"]).fails(cause);
            assert_eq!(fs::read_to_string(&file).unwrap(), wrong);
        }
        fs::write(&file, key).unwrap();
        assert_eq!(run.json()[4], "kept");
    }
}

#[test]
fn a_newer_schema_is_refused_untouched() {
    for host in Host::both() {
        let run = parked(&host, "run");
        let before = host.show("run");
        host.sql("UPDATE settings SET value = '99' || value WHERE name = 'schema'");
        run.fails("error[newer-data]: the database has schema 99");
        host.hibernal(&["runs", "list"]).fails("error[newer-data]");
        host.sql("UPDATE settings SET value = substr(value, 3) WHERE name = 'schema'");
        assert_eq!(host.show("run"), before);
        assert_eq!(run.json()[4], "kept");
    }
}

#[test]
fn f19_a_damaged_snapshot_is_a_clear_error_and_the_run_never_starts_again() {
    let damages = [
        "UPDATE runs SET snapshot = substr(snapshot, 1, length(snapshot) - 1)",
        "UPDATE runs SET snapshot = substr(snapshot, 1, 0)",
        "UPDATE runs SET snapshot = NULL",
        "UPDATE runs SET snapshot = (SELECT snapshot FROM runs WHERE run = 'sound')",
        "UPDATE pieces SET bytes = substr(bytes, 1, length(bytes) - 1)",
        "DELETE FROM pieces",
    ];
    for host in Host::both() {
        let sound = parked(&host, "sound");
        for (number, damage) in damages.iter().enumerate() {
            let id = format!("damaged-{number}");
            let run = parked(&host, &id);
            host.sql(&format!("{damage} WHERE run = '{id}'"));
            for _ in 0..2 {
                assert_once(&run.fails("error[damaged-data]").stderr, "from the top");
            }
        }
        assert_eq!(sound.json()[4], "kept");
    }
}

#[test]
fn no_snapshot_signal_request_or_response_is_stored_in_clear() {
    const ZSTD_HEADER: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
    let holds = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
    for host in Host::both() {
        let (answering, holding) = (Mock::start(|_| Reply::ok("secret response")), Mock::echo());
        holding.hold();
        // The input is stored in clear, so the guest makes its secret by doubling.
        let script = json!([
            {"write": "file", "text": ["secret file", 2]},
            {"signal": "taken"},
            {"start_get": answering.url("/")},
            {"read_body": 1},
            {"http": holding.url("/"), "method": "POST", "body": ["secret request", 2]},
        ]);
        let run = holding.granted_to(&answering.granted_to(&host.script("run", script)));
        let process = run.spawn().parked("signal taken");
        host.signal("run", "pending", json!("secret payload"));
        host.signal("run", "taken", json!("secret payload"));
        holding.wait_for_requests(1);
        process.kill();

        let files = host.database_files();
        assert!(
            holds(&files, b"signal:pending"),
            "these are the right files"
        );
        for secret in [
            "secret payload",
            "secret response",
            "filesecret",
            "requestsecret",
        ] {
            assert!(!holds(&files, secret.as_bytes()), "{secret} is in clear");
        }
        // Compression alone would hide a secret from that search.
        let saved = host.sql("SELECT snapshot FROM runs UNION ALL SELECT bytes FROM pieces");
        assert!(saved.len() > 1);
        assert!(
            !saved
                .iter()
                .any(|row| holds(&hex::decode(&row[0]).unwrap(), ZSTD_HEADER))
        );
    }
}

#[test]
fn a_mistyped_data_folder_or_database_is_an_error() {
    let host = Host::sqlite();
    let missing = host.path("missing");
    let list = host.hibernal(&["runs", "list"]);
    list.arg("--data")
        .arg(&missing)
        .fails("there is no data folder");
    assert!(!missing.exists());
    list.args(&["--db", "runs.db"])
        .fails("must start with postgres://");
}
