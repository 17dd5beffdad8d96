use std::fs;

use serde_json::json;

use crate::harness::*;
use crate::server::every_wait;

const SEALED: [(&str, &str); 7] = [
    ("runs", "snapshot"),
    ("pieces", "bytes"),
    ("inbox", "bytes"),
    ("outbox", "bytes"),
    ("links", "kind"),
    ("secrets", "bytes"),
    ("questions", "reply"),
];

/// For each kind of sealed value, the id of the one key that all of them have.
fn key_ids(host: &Host) -> [String; 7] {
    SEALED.map(|(table, column)| {
        let ids = host.sql(&format!(
            "SELECT DISTINCT substr({column}, 1, 6) FROM {table} WHERE {column} IS NOT NULL"
        ));
        assert_eq!(ids.len(), 1, "{table}: {ids:?}");
        ids[0][0].clone()
    })
}

#[test]
fn every_kind_of_wait_resumes_with_the_new_key_alone() {
    for host in Host::both() {
        let smtp = Smtp::stopped();
        let mut server = Server::on(host, &smtp.args());
        let _holding = every_wait::park(&server);
        server.start(
            "replies",
            json!([{"signal": "ask", "hold": "q"}, {"wait": "q"}, {"reply": "q", "value": 1}]),
        );
        server
            .post("runs/replies/signals?wait=300", json!({"name": "ask"}))
            .ok();
        let (host, file) = (server.host.clone(), server.host.data().join("key"));
        let (old_key, old_ids) = (fs::read_to_string(&file).unwrap(), key_ids(&host));

        if host.postgres_url().is_some() {
            host.hibernal(&["key", "rotate"])
                .fails("run `hibernal key add`");
            host.hibernal(&["key", "add"]).succeeds();
        }
        host.hibernal(&["key", "rotate"]).succeeds();
        let new_ids = key_ids(&host);
        assert!(
            new_ids
                .iter()
                .all(|id| *id == new_ids[0] && *id != old_ids[0])
        );
        assert_contains(&server.get("audit").to_string(), "rotate-key");

        server.take_process().kill();
        let both = fs::read_to_string(&file).unwrap();
        fs::write(&file, &old_key).unwrap();
        host.hibernal(&["runs", "list"]).fails("error[wrong-key]");
        fs::write(&file, both.replace(&old_key, "")).unwrap();
        every_wait::resume(host);
    }
}

#[test]
fn two_nodes_go_on_through_a_rotation_and_one_without_the_key_fails_no_run() {
    let first = Server::on(Host::postgres(), &["--keep-warm=0s"]);
    let second = Server::bare(first.host.sibling(), &["--keep-warm=0s"]);
    let key_of = |server: &Server| server.host.data().join("key");
    let script = json!([{"allocate_mib": 1}, {"heap_checksum": null}, {"repeat": 40, "each": {"pause": "100ms"}}, {"signal": "go"}, {"heap_checksum": null}]);
    let runs = [(&first, "a"), (&second, "b"), (&first, "c"), (&second, "d")];
    runs.iter()
        .for_each(|(server, id)| server.start(id, script.clone()));

    for command in ["add", "rotate"] {
        first.host.hibernal(&["key", command]).succeeds();
    }
    wait_until("it says what it lacks", || {
        second.process().stderr().contains("lacks the new one")
    });
    fs::copy(key_of(&first), second.host.path("key")).unwrap();
    fs::rename(second.host.path("key"), key_of(&second)).unwrap();
    for (server, id) in runs {
        server.signal(id, "go");
        let result = server.result(id);
        assert_eq!(result[1], result[4]);
    }
}

#[test]
fn a_damaged_value_is_reported_and_holds_up_no_other() {
    let server = Server::bare(Host::sqlite(), &[] as &[&str]);
    for number in 0..40 {
        server.put(&format!("secrets/s{number}"), json!({"value": "value"}));
    }
    server
        .host
        .sql("UPDATE secrets SET bytes = substr(bytes, 1, 9) WHERE name <> 's9'");
    let failed = server
        .host
        .hibernal(&["key", "rotate"])
        .fails("39 values were damaged");
    assert_contains(&failed.stderr, "encrypted 1 values");
}
