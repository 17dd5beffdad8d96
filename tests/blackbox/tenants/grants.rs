use serde_json::{Value, json};

use super::{outcome, tenant, with_role};
use crate::harness::*;

fn uses() -> Value {
    json!([
        {"secret_reversed": "api-key"}, {"get": "rate"}, {"set": "rate", "value": 1},
        {"change": "rate", "after": 0}, {"start": "other"}, {"mail": ["a@example.com"]},
    ])
}

const NEEDED: [&str; 6] = [
    "--allow-secret api-key",
    "--allow-variable rate",
    "--allow-variable rate",
    "--allow-variable rate",
    "--allow-start other",
    "--allow-mail",
];

#[track_caller]
fn assert_denied(result: &Value) {
    for (outcome, flag) in items(result).iter().zip(NEEDED) {
        assert_eq!(outcome["error"], "denied", "{result}");
        assert_contains(text(&outcome["message"]), &format!("{flag} grants it"));
    }
}

#[track_caller]
fn assert_allowed(result: &Value) {
    assert!(
        items(result).iter().all(|it| it.get("error").is_none()),
        "{result}"
    );
    assert_eq!(result[0], "emases");
}

fn prepare(server: &Server) {
    server.put("secrets/api-key", json!({"value": "sesame"}));
    server.deploy_plainly("other", "steps: [{return: 1}]");
}

#[test]
fn each_capability_is_denied_until_granted_and_a_change_reaches_parked_runs() {
    let smtp = Smtp::running();
    let server = Server::bare(Host::sqlite(), &smtp.args());
    let admin = tenant(&server, "acme", json!({}));
    prepare(&admin);
    let go = json!({"signal": "go"});
    admin.start(
        "run",
        json!([{"steps": uses()}, go, {"steps": uses()}, {"signal": "again"}, {"steps": uses()}]),
    );
    admin.parked("run", "signal go");
    assert_contains(
        &admin.timeline("run"),
        "warn: sending mail was denied; --allow-mail grants it",
    );
    let grant = |args: &str| {
        let call = server
            .host
            .hibernal(&["workflows", "grant", "script", "--tenant", "acme"]);
        call.args(&Vec::from_iter(args.split(' '))).succeeds();
    };
    grant("--allow-secret api-* --allow-variable rate");
    grant("--allow-start other --allow-mail");
    assert_eq!(
        each(
            &outcome(&admin, json!([{"secret": "apix"}, {"get": "rates"}])),
            "error"
        ),
        json!(["denied", "denied"])
    );
    admin.signal("run", "go");
    admin.parked("run", "signal again");
    grant("--deny all");
    admin.signal("run", "again");
    let result = admin.result("run");
    assert_denied(&result[0]);
    assert_allowed(&result[2]);
    assert_denied(&result[4]);
    assert_eq!(smtp.received(1).len(), 1);
}

#[test]
fn run_takes_the_same_grants() {
    let (smtp, mut server) = (
        Smtp::running(),
        Server::bare(Host::sqlite(), &[] as &[&str]),
    );
    prepare(&server);
    server.take_process().kill();
    let run = |id| server.host.script(id, uses()).args(&smtp.args());
    assert_denied(&run("without").json());
    assert_allowed(
        &run("with")
            .args(&Vec::from_iter(
                NEEDED.iter().flat_map(|flag| flag.split(' ')),
            ))
            .json(),
    );
}

#[test]
fn a_deploy_shows_what_is_asked_for_and_only_an_admin_widens_grants() {
    let server = Server::bare(Host::sqlite(), &[] as &[&str]);
    let admin = tenant(&server, "acme", json!({}));
    let (ci, file) = (with_role(&admin, "deploy"), server.host.path("flow.yaml"));
    let asks =
        "asks: {http: ['*.example.com'], secrets: [key], mail: true}\nsteps: [{start: script}]";
    std::fs::write(&file, asks).unwrap();
    let deploy = |by: &Server, flags: &[&str]| {
        server
            .host
            .hibernal(&["deploy"])
            .arg(&file)
            .args(flags)
            .env("HIBERNAL_TOKEN", &by.token)
    };

    deploy(&ci, &["--allow-secret", "key"])
        .fails("lacks the role admin, which is needed to grant --allow-secret key");
    admin.api("GET", "workflows/flow").gives(404);
    let shown = deploy(&admin, &["--allow-secret", "key"]).succeeds().stdout;
    assert_contains(
        &shown,
        "not granted  --allow-http '*.example.com' --allow-start script --allow-mail",
    );
    deploy(&ci, &["--allow-secret", "key"]).succeeds();
    deploy(&ci, &["--allow-secret", "*"]).fails("error[forbidden]");
    assert_eq!(
        deploy(&ci, &["--json"]).json()["workflow"]["grants"]["secrets"],
        json!(["key"])
    );
    deploy(&admin, &["--allow-private", "10.0.0.0/8"]).fails("lacks the role operator");

    admin.api("DELETE", "workflows/flow").ok();
    assert_eq!(
        deploy(&ci, &["--json"]).json()["workflow"]["grants"]["secrets"],
        json!([])
    );
}
