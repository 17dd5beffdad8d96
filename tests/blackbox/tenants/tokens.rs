use serde_json::{Value, json};

use super::{tenant, with_role};
use crate::harness::*;

#[test]
fn tokens_and_quotas_hold_on_every_node_until_they_change() {
    let first = Server::on(Host::postgres(), &[] as &[&str]);
    let second = Server::bare(first.host.sibling(), &[] as &[&str]);
    assert_eq!(
        second.with_token(&first.token).get("me")["token"]["roles"],
        json!(["operator"])
    );

    let admin = tenant(&first, "acme", json!({}));
    let reader = with_role(&admin, "read");
    let (elsewhere, admin_elsewhere) = (
        second.with_token(&reader.token),
        second.with_token(&admin.token),
    );
    let id = elsewhere.get("me")["token"]["id"].take();
    reader.get("me");
    admin
        .api("DELETE", &format!("tokens/{}", text(&id)))
        .gives(204);
    reader
        .api("GET", "runs")
        .refused(401, "unauthorized", "revoked");
    wait_until("the other node refuses it", || {
        elsewhere.api("GET", "runs").send().status == 401
    });

    super::for_tenant(
        &first,
        "acme",
        "tenant/quotas",
        json!({"requests_per_second": 0}),
    );
    wait_until("the other node has the quota", || {
        admin_elsewhere.api("GET", "me").send().status == 429
    });
}

#[test]
fn a_token_expires_and_its_stream_ends_with_it() {
    let server = Server::bare(Host::sqlite(), &[] as &[&str]);
    let new = |life| json!({"name": "brief", "roles": ["read"], "expires_in": life});
    let brief = server.with_token(text(&server.post("tokens", new("3s")).ok()["token"]));
    // The answer is whole only once the stream has ended.
    let answer = brief.api("GET", "updates").send();
    assert!(
        answer.status == 401 || answer.text.contains("ready"),
        "{answer:?}"
    );
    brief
        .api("GET", "me")
        .refused(401, "unauthorized", "expired");
    server
        .post("tokens", new("soon"))
        .refused(400, "invalid-time", "soon");
}

#[test]
fn an_admin_cannot_become_or_touch_the_operator() {
    let server = Server::bare(Host::sqlite(), &[] as &[&str]);
    let (admin, operator) = (
        with_role(&server, "admin"),
        server.get("me")["token"]["id"].take(),
    );
    admin
        .post(
            "tokens",
            json!({"name": "up", "roles": ["read", "operator"]}),
        )
        .refused(403, "forbidden", "operator");
    assert_eq!(
        each(&admin.get("tokens")["items"], "name"),
        json!(["admin"])
    );
    admin
        .api("DELETE", &format!("tokens/{}", text(&operator)))
        .refused(404, "not-found", "no token");
    assert_eq!(items(&server.get("tokens")["items"]).len(), 2);
}

#[test]
fn the_folders_token_is_replaced_when_it_is_deleted_or_revoked() {
    let mut server = Server::bare(Host::sqlite(), &[] as &[&str]);
    let file = server.host.data().join("token");
    for is_revoked in [false, true] {
        if is_revoked {
            server
                .api(
                    "DELETE",
                    &format!("tokens/{}", text(&server.get("me")["token"]["id"])),
                )
                .ok();
        } else {
            std::fs::remove_file(&file).unwrap();
        }
        server.crash();
        server.api("GET", "me").gives(401);
        server.token = std::fs::read_to_string(&file).unwrap().trim().into();
        assert_eq!(items(&server.get("tokens")["items"]).len(), 1);
    }
}

#[test]
fn a_reader_is_not_shown_the_urls_that_are_credentials() {
    let server = Server::bare(Host::sqlite(), &[] as &[&str]);
    server.deploy_plainly("hooked", "trigger: {webhook: {}}\nsteps: [{return: 1}]");
    let urls = |role| {
        let holder = with_role(&server, role);
        [
            holder.get("workflows/hooked")["webhook_url"].is_string(),
            holder.get("tenant")["receipts_url"].is_string(),
        ]
    };
    assert_eq!([urls("read"), urls("operate")], [[false; 2], [true; 2]]);
}

#[test]
fn the_audit_log_says_who_did_what_from_the_command_line() {
    for server in Server::both() {
        let operator = |args: &[&str]| server.host.hibernal(args);
        let token = operator(&["tenant", "create", "Zoë + co", "--zone", "europe/berlin"])
            .succeeds()
            .stdout;
        let admin = |args: &[&str]| operator(args).env("HIBERNAL_TOKEN", &token);
        let minted = admin(&[
            "token",
            "create",
            "ci",
            "--role",
            "Deploy,operate",
            "--json",
        ])
        .json();
        let ci = server.with_token(text(&minted["token"]));
        ci.api("PUT", "workflows/script")
            .body(guests::script_with(""))
            .ok();
        admin(&[
            "workflows",
            "grant",
            "script",
            "--allow-mail",
            "--allow-secret",
            "a-*",
        ])
        .succeeds();
        ci.start(
            "asks",
            json!([{"mint": "l", "approver": "ada"}, {"resume": "l"}, {"signal": "never"}]),
        );
        Web::post(
            &ci.label("asks", "l"),
            json!({"approved": false, "comment": "too\u{0} dear"}),
        )
        .ok();
        ci.parked("asks", "signal never");
        ci.act("asks", "cancel");
        ci.api("POST", "runs/missing/actions/cancel").gives(404);
        admin(&["token", "revoke", text(&minted["id"])]).succeeds();
        admin(&["tenant", "quota", "--live-runs", "9"]).fails("error[forbidden]");
        operator(&[
            "tenant",
            "quota",
            "--tenant",
            "Zoë + co",
            "--live-runs",
            "9",
        ])
        .succeeds();

        let line = |it: &Value| {
            format!(
                "{}: {}",
                text(&it["actor"]).split(" (").next().unwrap(),
                text(&it["action"])
            )
        };
        let log = admin(&["audit", "--json"]).json();
        assert_eq!(
            Vec::from_iter(items(&log).iter().rev().map(line)),
            [
                "data folder: create-token",
                "first admin: create-token",
                "ci: deploy",
                "first admin: grant",
                "the link for ada: deny",
                "ci: cancel",
                "first admin: revoke-token",
                "data folder: set-quotas"
            ]
        );
        assert_eq!(
            [&log[3]["subject"], &log[3]["detail"]],
            ["asks", "too dear"]
        );
        assert_contains(
            &admin(&["audit"]).succeeds().stdout,
            "--allow-secret 'a-*' --allow-mail",
        );
        assert_contains(
            &operator(&["tenant", "list"]).succeeds().stdout,
            "Europe/Berlin",
        );
        assert_contains(&operator(&["audit"]).succeeds().stdout, "create-tenant");
    }
}
