use serde_json::json;

use super::{for_tenant, outcome, tenant, with_role};
use crate::harness::*;

const SECRET: &str = "sk_live_\"quoted\"_4f9a";

fn echoes_header() -> Mock {
    Mock::start(|request| Reply::ok(request.headers["authorization"].clone()))
}

#[test]
fn a_reference_sends_a_secret_to_its_host_alone_and_never_to_the_step() {
    let (server, mock, other) = (
        Server::bare(Host::sqlite(), &[] as &[&str]),
        echoes_header(),
        echoes_header(),
    );
    let admin = tenant(&server, "acme", json!({}));
    admin.put("secrets/key", json!({"value": SECRET}));
    let site = mock.url("").replace("http://", "");
    let grants = json!({"http": ["127.0.0.1"], "secret_headers": [format!("key={site}")]});
    for_tenant(&server, "acme", "workflows/script/grants", grants);
    let send = |mock: &Mock, value: &str| json!({"http": mock.url("/"), "headers": {"Authorization": value}});

    let result = outcome(
        &admin,
        json!([{"reference": "key"}, send(&mock, "Two $last,$last"), send(&other, "$last"), {"secret": "key"}]),
    );
    let (reference, masked) = (text(&result[0]), "*".repeat(SECRET.len()));
    assert_eq!(
        mock.requests()[0].headers["authorization"],
        format!("Two {SECRET},{SECRET}")
    );
    assert_eq!(result[1]["body"], format!("Two {masked},{masked}"));
    assert_contains(text(&result[2]["message"]), "Denied");
    assert_eq!(
        (other.requests(), &result[3]["error"]),
        (Vec::new(), &json!("denied"))
    );
    // To another run it is only text, as it would be if a customer had typed it.
    assert_eq!(
        outcome(&admin, json!([send(&mock, reference)]))[0]["body"],
        reference
    );
}

#[test]
fn no_secret_or_token_is_in_the_database_the_log_or_the_api() {
    for host in Host::both() {
        let (mut server, mock) = (
            Server::bare(host, &["--log-level", "debug"]),
            echoes_header(),
        );
        let admin = tenant(&server, "acme", json!({}));
        let reader = with_role(&admin, "read");
        admin.put("secrets/key", json!({"value": SECRET}));
        for_tenant(
            &server,
            "acme",
            "workflows/script/grants",
            json!({"http": ["127.0.0.1"], "secrets": ["key"]}),
        );

        admin.start("returns", json!([{"secret": "key"}, {"pause": "1ms"}]));
        admin.start("spills", json!([{"spill": "key"}]));
        admin.start("sends", json!([{"reference": "key"}, {"http": mock.url("/"), "headers": {"Authorization": "$last"}}]));
        admin.start("holds", json!([{"secret": "key"}, {"signal": "ask", "hold": "q"}, {"wait": "q"}, {"refuse": "q", "value": ["private reply", 2]}, {"signal": "never"}]));
        let reply = admin
            .post("runs/holds/signals?wait=300", json!({"name": "ask"}))
            .ok();
        assert_eq!(reply["reason"], "private replyprivate reply");
        assert_eq!(admin.result("returns")[0], "*".repeat(SECRET.len() + 2));
        assert_contains(
            text(&admin.ended("spills", "failed")["failure"]["message"]),
            "failed with ***",
        );
        assert_eq!(admin.result("sends")[1]["status"], 200);
        assert_contains(&admin.timeline("spills"), "printed ***");

        let runs = ["returns", "spills", "sends", "holds"]
            .map(|id| format!("{}{}", admin.run(id), admin.timeline(id)));
        let lists = ["runs", "secrets", "tokens", "audit", "workflows"]
            .map(|path| admin.get(path).to_string());
        let files = server.host.database_files();
        let log = server.take_process().kill().stderr;
        assert_contains(&log, "a run failed");
        let all = [
            String::from_utf8_lossy(&files).into_owned(),
            log,
            runs.concat(),
            lists.concat(),
        ]
        .concat();
        assert_contains(&String::from_utf8_lossy(&files), "first admin");
        let tokens =
            [&server, &admin, &reader].map(|holder| holder.token.rsplit('_').next().unwrap());
        for hidden in ["sk_live_", "_4f9a", "replyprivate"].iter().chain(&tokens) {
            assert!(!all.contains(hidden), "{hidden} is in clear");
        }
    }
}

#[test]
fn a_snapshot_or_a_secret_that_is_moved_to_another_tenant_does_not_open() {
    for host in Host::both() {
        let server = Server::bare(host, &["--keep-warm=0s"]);
        let [victim, thief] = ["victim", "thief"].map(|name| {
            let admin = tenant(&server, name, json!({}));
            admin.put("workflows/script/grants", json!({"secrets": ["key"]}));
            admin.put("secrets/key", json!({"value": name}));
            admin.start("run", json!([{"signal": "go"}]));
            admin.parked("run", "signal go");
            admin
        });
        let of = |name| format!("tenant = (SELECT tenant FROM tenants WHERE name = '{name}')");
        for (table, column) in [("runs", "snapshot"), ("secrets", "bytes")] {
            server.host.sql(&format!(
                "UPDATE {table} SET {column} = (SELECT {column} FROM {table} WHERE {}) WHERE {}",
                of("victim"),
                of("thief")
            ));
        }
        thief.signal("run", "go");
        thief.start("reads", json!([{"secret_reversed": "key"}]));
        for id in ["run", "reads"] {
            assert_eq!(thief.ended(id, "failed")["failure"]["code"], "damaged-data");
        }
        victim.signal("run", "go");
        victim.result("run");
    }
}
