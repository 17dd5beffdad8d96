use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::every_wait;
use crate::harness::*;

pub fn back_up(host: &Host, name: &str) -> PathBuf {
    let file = host.path(name);
    host.hibernal(&["backup"]).arg(&file).succeeds();
    file
}

pub fn restore(host: &Host, file: &Path) -> Call {
    host.hibernal(&["restore"]).arg(file)
}

#[test]
fn a_backup_taken_while_serving_moves_every_kind_of_wait_to_postgres_and_back() {
    let smtp = Smtp::stopped();
    let server = Server::on(Host::sqlite(), &smtp.args());
    let holding = every_wait::park(&server);
    let file = back_up(&server.host, "backup");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let (sqlite, postgres) = (Host::sqlite(), Host::postgres());
    assert_contains(
        &restore(&postgres, &file).succeeds().stderr,
        "2 requests and mails were under way",
    );
    restore(&sqlite, &back_up(&postgres, "backup")).succeeds();
    for host in [postgres, sqlite] {
        assert_eq!(
            host.data()
                .join("key")
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o077,
            0
        );
        every_wait::resume(host);
    }
    assert_eq!(holding.requests().len(), 1, "the POST was doubled");
}

#[test]
fn a_backup_is_of_one_instant_however_busy_the_server_is() {
    for (server, target) in Server::both().zip(Host::both()) {
        let is_done = AtomicBool::new(false);
        let script = json!([{"repeat": 3, "each": {"steps": [{"start": "script", "input": 1}, {"increment": "n"}]}}]);
        let file = std::thread::scope(|scope| {
            scope.spawn(|| {
                for number in (0..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                    server.start(&format!("run-{number}"), script.clone());
                    server.result(&format!("run-{number}"));
                }
            });
            wait_until("it is busy", || server.host.count("runs") > 20);
            let backup = server
                .host
                .hibernal(&["backup"])
                .arg(server.host.path("backup"));
            let finished = backup.spawn().finish();
            is_done.store(true, Ordering::Relaxed);
            assert!(finished.status.success(), "{finished:?}");
            server.host.path("backup")
        });
        restore(&target, &file).succeeds();
        assert_eq!(
            target.count("runs WHERE small_input IS NULL"),
            target.count("inputs")
        );
        assert_eq!(
            target.sql("SELECT COUNT(*) FROM runs WHERE parent IS NOT NULL"),
            target.sql(
                "SELECT COUNT(*) FROM runs c JOIN runs p ON p.run = c.parent AND p.version > 0"
            )
        );
        let restored = Server::bare(target, &[] as &[&str]);
        let parents = restored.list("prefix=run-");
        parents
            .iter()
            .for_each(|run| _ = restored.result(text(&run["id"])));
        assert_eq!(restored.get("variables/n")["value"], 3 * parents.len());
        assert_eq!(restored.list("").len(), 4 * parents.len());
    }
}

#[test]
fn a_damaged_or_newer_backup_is_refused_and_leaves_the_database_empty() {
    let source = Host::sqlite();
    let script = json!([{"allocate_mib": 1}, {"pause": "1d"}, {"edition": null}]);
    source
        .script("run", script.clone())
        .killed_when_parked("pause");
    let sound = back_up(&source, "backup");
    let bytes = fs::read(&sound).unwrap();
    let changed = |position: usize, by: u8| {
        let mut bytes = bytes.clone();
        bytes[position] ^= by;
        bytes
    };
    // The first record is four bytes of length, its kind, and then the schema's version.
    let mut records = zstd::decode_all(&bytes[17..]).unwrap();
    records[5] = 99;
    let newer_schema = [&bytes[..17], &zstd::encode_all(&records[..], 1).unwrap()].concat();
    for host in Host::both() {
        for (bytes, cause) in [
            (
                bytes[..bytes.len() - 1].to_vec(),
                "error[damaged-data]: the backup was cut short",
            ),
            (
                bytes[..bytes.len() / 2].to_vec(),
                "error[damaged-data]: the backup was cut short",
            ),
            (changed(bytes.len() - 500_000, 1), "or altered"),
            ([&bytes[..], &bytes].concat(), "or altered"),
            (changed(16, 3), "error[newer-data]: the backup has format 2"),
            (
                newer_schema.clone(),
                "error[newer-data]: the backup has schema 99",
            ),
            (Vec::new(), "not a file that `hibernal backup` made"),
        ] {
            fs::write(host.path("bad"), bytes).unwrap();
            restore(&host, &host.path("bad")).fails(cause);
            assert!(!host.data().join("key").exists());
        }
        restore(&host, &sound).succeeds();
        assert_eq!(
            host.script("run", script.clone()).skip_time().json()[2],
            "original"
        );
    }
}

#[test]
fn nothing_that_exists_is_overwritten() {
    for (host, other) in Host::both().zip(Host::both()) {
        host.hibernal(&["backup"])
            .arg(host.path("backup"))
            .fails("there is no installation at");
        host.hibernal(&["variable", "set", "v", "1"]).succeeds();
        let file = back_up(&host, "backup");
        host.hibernal(&["variable", "set", "v", "2"]).succeeds();
        host.hibernal(&["backup"]).arg(&file).fails("give --force");
        restore(&host, &file).fails("is not empty");
        host.hibernal(&["backup", "--force"]).arg(&file).succeeds();

        let key = other.data().join("key");
        fs::write(&key, "ab".repeat(32)).unwrap();
        restore(&other, &file).fails("is not the backup's key");
        assert_eq!(fs::read_to_string(&key).unwrap(), "ab".repeat(32));
        fs::copy(host.data().join("key"), &key).unwrap();
        restore(&other, &file).succeeds();
        assert_eq!(other.hibernal(&["variable", "get", "v"]).json(), 2);
    }
}

#[test]
fn a_backup_goes_through_a_pipe_and_its_runs_can_be_kept_parked() {
    for (server, target) in Server::both().zip(Host::both()) {
        server.start("run", json!([{"signal": "go"}]));
        server.parked("run", "signal go");
        let mut backup = server.host.hibernal(&["backup", "-"]).command();
        let mut backup = backup.stdout(std::process::Stdio::piped()).spawn().unwrap();
        let mut restore = target.hibernal(&["restore", "-", "--disable"]).command();
        assert!(
            restore
                .stdin(backup.stdout.take().unwrap())
                .status()
                .unwrap()
                .success()
        );
        assert!(backup.wait().unwrap().success());

        let restored = Server::bare(target, &[] as &[&str]);
        assert_eq!(
            restored.get("workflows/script")["workflow"]["state"],
            "disabled"
        );
        restored.signal("run", "go");
        restored.put("workflows/script/state", json!({"state": "active"}));
        restored.result("run");
    }
}
