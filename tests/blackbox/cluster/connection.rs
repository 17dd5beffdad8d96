use serde_json::json;

use crate::harness::*;

#[test]
fn f18_no_wake_up_is_lost_with_every_notification() {
    let postgres = OwnPostgres::start();
    let host = Host::at(&postgres.url);
    host.sql("CREATE OR REPLACE FUNCTION pg_catalog.pg_notify(text, text) RETURNS void LANGUAGE sql AS 'SELECT NULL::void'");
    let holder = Server::on(host, &[] as &[&str]);
    let other = Server::bare(holder.host.sibling(), &[] as &[&str]);
    holder.start(
        "run",
        json!([{"signal": "go"}, {"event": "paid"}, {"pause": "100ms"}]),
    );
    other.parked("run", "signal go");
    other.signal("run", "go");
    other.parked("run", "event paid");
    other.publish("paid", None, json!(1));
    assert_waited(&other.result("run")[2], 100);
}

#[test]
fn f18_a_node_goes_on_after_postgresql_has_crashed_under_its_timers_and_requests() {
    let (postgres, mock) = (OwnPostgres::start(), Mock::echo());
    let server = Server::on(Host::at(&postgres.url), &[] as &[&str]);
    mock.hold();
    server.start("asking", json!([{"http": mock.url("/"), "method": "POST"}]));
    server.start(
        "ticking",
        json!([{"repeat": 30, "each": {"pause": "50ms"}}]),
    );
    mock.wait_for_requests(1);
    postgres.restart("immediate");
    mock.release();
    assert_eq!(server.result("asking")[0]["status"], 200);
    items(&server.result("ticking")[0])
        .iter()
        .for_each(|pause| assert_waited(pause, 50));
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn tls_is_used_where_it_can_be_and_verified_where_that_is_asked() {
    let postgres = OwnPostgres::start();
    let host = Host::at(&postgres.url);
    let list = |query: &str| {
        host.hibernal(&["runs", "list", "--db", &format!("{}?{query}", postgres.url)])
    };
    list("sslmode=require").fails("does not support TLS");

    let (authority, stranger) = (postgres.require_tls(), postgres.make_authority("stranger"));
    list("sslmode=disable").fails("no encryption");
    list("").succeeds();
    list("sslmode=require").succeeds();
    list(&format!(
        "sslmode=verify-full&sslrootcert={}",
        authority.display()
    ))
    .succeeds();
    list(&format!(
        "sslmode=require&sslrootcert={}",
        stranger.display()
    ))
    .fails("UnknownIssuer");
    list("sslmode=verify-full").fails("UnknownIssuer");
}
