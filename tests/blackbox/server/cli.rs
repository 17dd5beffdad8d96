use serde_json::json;

use crate::harness::*;

#[test]
fn the_cli_finds_the_local_server_and_its_token() {
    let server = Server::sqlite();
    let cli = |args: &[&str]| server.host.hibernal(args);
    assert_eq!(
        cli(&["start", "script", "--wait"])
            .input(json!({"a": 1}))
            .succeeds()
            .stdout,
        "{\"a\":1}\n"
    );
    cli(&["start", "script", "--wait"])
        .input(json!([{"fail": "no"}]))
        .fails("error[step-failed]");
    let id = cli(&["start", "script", "--key", "7"])
        .input(json!([{"log": "a\u{1b}[2Jb"}, {"event": "paid"}]))
        .succeeds()
        .stdout;
    let (id, prefix) = (id.trim(), &id[..8]);
    server.parked(id, "event paid");
    assert_contains(
        &cli(&["runs", "list", "--key", "7"]).succeeds().stdout,
        "event paid",
    );
    assert_contains(
        &cli(&["event", "paid", "--key", "7"]).succeeds().stdout,
        &format!("resumed    1 ({id})"),
    );
    let logs = cli(&["runs", "logs", "--follow", prefix]).succeeds().stdout;
    assert_contains(&logs, r"a\u{1b}[2Jb");
    assert!(logs.ends_with("succeeded\n"));
    assert_eq!(cli(&["runs", "show", prefix, "--json"]).json()["id"], id);

    server.start("order-42", json!([]));
    cli(&["runs", "show", "order-4"]).fails("there is no run order-4");
    cli(&["variable", "set", "rate", "1.5"]).succeeds();
    assert_eq!(cli(&["variable", "get", "rate"]).succeeds().stdout, "1.5\n");
    assert_eq!(
        each(&cli(&["workflows", "list", "--json"]).json(), "name"),
        json!(["script"])
    );
    assert_contains(
        &hibernal(&["completions", "bash"]).succeeds().stdout,
        "--from-start",
    );
}

#[test]
fn a_server_elsewhere_is_reached_by_url_and_token() {
    let (server, elsewhere) = (Server::sqlite(), Host::sqlite());
    let list = elsewhere
        .hibernal(&["workflows", "list"])
        .env("HIBERNAL_URL", &server.url);
    list.fails("set HIBERNAL_TOKEN");
    list.env("HIBERNAL_TOKEN", "wrong")
        .fails("error[unauthorized]");
    let token = std::fs::read_to_string(server.host.data().join("token")).unwrap();
    assert_contains(
        &list.env("HIBERNAL_TOKEN", token).succeeds().stdout,
        "script",
    );
}

#[test]
fn a_bulk_cancel_asks_first() {
    let server = Server::sqlite();
    for id in ["a", "b"] {
        server.start(id, json!([{"pause": "1d"}]));
        server.parked(id, "pause");
    }
    let cancel = server
        .host
        .hibernal(&["runs", "cancel", "--workflow", "script"]);
    cancel.fails("cancel 2 runs and their children?");
    assert_eq!(server.list("status=snoozed").len(), 2);
    assert_eq!(cancel.arg("--yes").succeeds().stdout, "cancelled 2 runs\n");
}

#[test]
fn commands_work_on_a_stopped_servers_folder_and_no_second_node_shares_a_running_ones() {
    let mut server = Server::sqlite();
    server
        .host
        .script("local", json!([]))
        .fails("another process is advancing");
    server
        .host
        .hibernal(&["serve", "--listen", "127.0.0.1:0"])
        .fails("another process is advancing");
    server.take_process().kill();
    server
        .host
        .hibernal(&["start", "script", "--wait"])
        .fails("needs a server");
    server
        .host
        .hibernal(&["start", "script", "--id", "later"])
        .input(5)
        .succeeds();

    let family = json!([{"start": "script", "input": [{"pause": "3d"}]}, {"child": "$last"}]);
    assert_waited(
        &server.host.script("local", family).skip_time().json()[1]["data"][0],
        3 * DAY,
    );
    assert_eq!(server.host.show("later")["status"], "running");
    server.start_again();
    assert_eq!(server.result("later"), 5);
}
