//! The address policy itself is tested as a pure function, in the engine.

use serde_json::{Value, json};

use super::{for_tenant, outcome, tenant};
use crate::harness::*;

fn port(mock: &Mock) -> u16 {
    url::Url::parse(&mock.url("/")).unwrap().port().unwrap()
}

#[track_caller]
fn assert_prohibited(outcome: &Value) {
    assert_contains(text(&outcome["message"]), "DestinationIpProhibited");
}

#[test]
fn a_private_address_needs_the_operators_grant_however_it_is_written() {
    let (server, mock, other) = (
        Server::bare(Host::sqlite(), &[] as &[&str]),
        Mock::echo(),
        Mock::echo(),
    );
    let admin = tenant(&server, "acme", json!({}));
    admin.put(
        "workflows/script/grants",
        json!({"http": ["*", "127.0.0.1", "localhost"]}),
    );
    let spellings = [
        "127.0.0.1",
        "localhost",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
    ];
    let script = |mock| {
        Value::from_iter(
            spellings.map(|host| json!({"http": format!("http://{host}:{}/", port(mock))})),
        )
    };
    admin.start("run", script(&mock));
    items(&admin.result("run"))
        .iter()
        .for_each(assert_prohibited);
    assert_contains(
        &admin.timeline("run"),
        "the operator grants that with --allow-private 127.0.0.0/8",
    );
    assert_eq!(mock.requests(), []);

    let private = json!({"private": [format!("127.0.0.1:{}", port(&mock))]});
    for_tenant(&server, "acme", "workflows/script/grants", private);
    assert_eq!(each(&outcome(&admin, script(&mock)), "status")[1], 200);
    items(&outcome(&admin, script(&other)))
        .iter()
        .for_each(assert_prohibited);
    assert_eq!(other.requests(), []);
}

#[test]
fn a_redirect_is_not_followed_and_the_next_hop_is_checked_again() {
    let (host, hidden) = (Host::sqlite(), Mock::echo());
    let location = hidden.url("/");
    let redirecting = Mock::start(move |_| Reply {
        status: 302,
        headers: vec![("location", location.clone())],
        body: String::new(),
    });
    let script = json!([{"http": redirecting.url("/")}, {"http": hidden.url("/")}]);
    let finished = redirecting
        .granted_to(&host.script("run", script))
        .args(&["--allow-http", "*"])
        .succeeds();
    assert_eq!(finished.json()[0]["status"], 302);
    assert_prohibited(&finished.json()[1]);
    assert_contains(&finished.stderr, "--allow-private");
    assert_eq!(hidden.requests(), []);
}

#[test]
fn a_poll_is_held_to_the_same_grants() {
    let (server, mock) = (
        Server::bare(Host::sqlite(), &[] as &[&str]),
        Mock::start(|_| Reply::ok("[]")),
    );
    let admin = tenant(&server, "acme", json!({}));
    admin.put("secrets/key", json!({"value": "swordfish"}));
    let poll = json!({"url": mock.url("/"), "every": "1s", "id": "record.id", "secret_headers": {"x-key": "key"}});
    admin.deploy_plainly(
        "polls",
        &json!({"trigger": {"poll": [poll]}, "steps": [{"return": 1}]}).to_string(),
    );
    for (flag, by, grant) in [
        (
            "--allow-secret-header key=127.0.0.1",
            &admin,
            json!({"secret_headers": ["key=127.0.0.1"]}),
        ),
        (
            "--allow-http 127.0.0.1",
            &admin,
            json!({"http": ["127.0.0.1"]}),
        ),
        (
            "--allow-private",
            &server,
            json!({"private": ["127.0.0.1"]}),
        ),
    ] {
        wait_until(flag, || {
            admin.get("workflows/polls")["schedules"][0]["last_error"]
                .to_string()
                .contains(flag)
        });
        assert_eq!(mock.requests(), []);
        for_tenant(by, "acme", "workflows/polls/grants", grant);
    }
    mock.wait_for_requests(1);
    assert_eq!(mock.requests()[0].headers["x-key"], "swordfish");
}
