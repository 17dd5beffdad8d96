//! Other people's code, across a wait.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;

/// Kills the run at its first pause or sleep, and restores it at every park after that.
fn across_waits(host: &Host, guest: &Path, input: Value) -> Value {
    let run = host.run("run", guest).input(input);
    run.killed_when_parked("");
    run.skip_time().json()
}

#[test]
fn tenacity_from_pypi_retries() {
    let (host, guest) = (Host::sqlite(), guests::plugin("libraries/python"));
    let got = across_waits(&host, &guest, json!({"seconds": 3600}));
    assert_eq!(got["attempts"], 3);
    assert_eq!(got["slept"], 7200.0);
    assert_eq!(got["late"], json!(["1/2", "gA==", 2020]));
    let other = host.run("other", &guest).input(json!({"seconds": 1}));
    assert_ne!(got["random"], other.skip_time().json()["random"]);
}

#[test]
fn lodash_from_npm_sorts_and_debounces() {
    let guest = guests::plugin("libraries/js");
    let got = across_waits(&Host::sqlite(), &guest, json!({"seconds": 3600}));
    assert_eq!(
        got,
        json!({"sorted": ["fig", "pear", "banana"], "debounced": "last"})
    );
}

#[test]
fn gos_http_client_reads_a_body_after_a_sleep() {
    let (host, mock) = (Host::sqlite(), Mock::echo());
    let run = host.run("run", &guests::plugin("libraries/go"));
    let run = mock.granted_to(&run.input(json!({"url": mock.url("/"), "seconds": 3600})));
    assert_eq!(
        run.skip_time().json(),
        json!({"status": 200, "body": "POST:ping"})
    );
}

/// The host's own copy, so that nothing is downloaded or committed.
fn sqlite_sources() -> PathBuf {
    let metadata = Command::new("cargo")
        .args([
            "metadata",
            "--format-version=1",
            "--locked",
            "--filter-platform=host-tuple",
        ])
        .output()
        .unwrap();
    assert!(metadata.status.success(), "{metadata:?}");
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let mut packages = items(&metadata["packages"]).iter();
    let package = packages.find(|package| package["name"] == "libsqlite3-sys");
    Path::new(text(&package.unwrap()["manifest_path"])).with_file_name("sqlite3")
}

#[test]
fn sqlite_keeps_a_transaction_and_a_cursor_open() {
    let guest = guests::changed_plugin("libraries/sqlite", "sqlite", |folder| {
        let sources = sqlite_sources();
        for file in ["sqlite3.c", "sqlite3.h"] {
            std::fs::copy(sources.join(file), folder.join(file)).unwrap();
        }
    });
    for host in Host::both() {
        let got = across_waits(&host, &guest, json!({"pause": "1d"}));
        assert_eq!(
            got,
            json!({"rows": 3, "sum": 60, "reopened": 3, "integrity": "ok"})
        );
        assert_eq!(host.show("run")["parks"], 8);
    }
}
