use serde_json::json;

use super::{for_tenant, outcome, tenant};
use crate::harness::*;

#[test]
fn live_runs_are_counted_across_a_restart_and_an_end_makes_room() {
    for mut server in Server::both() {
        let admin = tenant(&server, "acme", json!({"live_runs": 3}));
        let start = || {
            admin.post(
                "runs",
                json!({"workflow": "script", "input": [{"signal": "go"}]}),
            )
        };
        for id in ["a", "b", "c"] {
            admin.start(id, json!([{"signal": "go"}]));
        }
        start().refused(429, "quota-exceeded", "quota of 3 live runs");
        server.start("another tenant's", json!(null));
        wait_until("the count is stored", || {
            server.host.count("accounts WHERE live_runs = 3") == 1
        });
        server.crash();
        start().refused(429, "quota-exceeded", "--live-runs");
        admin.act("a", "halt");
        wait_until("there is room", || start().send().status == 201);
        for_tenant(&server, "acme", "tenant/quotas", json!({"live_runs": 10}));
        start().gives(201);
    }
}

#[test]
fn a_full_tenant_adds_nothing_until_it_has_made_room() {
    for server in Server::both() {
        let admin = tenant(&server, "acme", json!({"stored_mib": 4}));
        let set = |name: &str| {
            admin
                .api("PUT", &format!("variables/{name}"))
                .json(json!({"value": "x".repeat(MIB - 2)}))
        };
        // What is written over takes no more room, however often.
        (0..8).for_each(|_| _ = set("v0").ok());
        admin.start("parked", json!([{"signal": "go"}]));
        admin.parked("parked", "signal go");
        admin.start(
            "greedy",
            json!([{"allocate_mib": 8}, {"repeat": 100_000, "each": {"pause": "50ms"}}]),
        );
        let failure = admin.ended("greedy", "failed")["failure"].take();
        assert_eq!(failure["code"], "quota-exceeded");
        assert!(integer(&admin.get("tenant")["usage"]["stored_bytes"]) > 8 * MIB as i64);
        for refused in [
            set("v1"),
            admin.post("events", json!({"name": "paid"})),
            admin.post("runs", json!({"workflow": "script"})),
            admin.post("runs/parked/signals", json!({"name": "go"})),
            admin
                .api("PUT", "workflows/more")
                .body("steps: [{return: 1}]"),
        ] {
            refused.refused(429, "quota-exceeded", "4 MiB of storage");
        }
        server.put("variables/another", json!({"value": 1}));
        admin.api("DELETE", "variables/v0").gives(204);

        // As retention would, once the failed run is old enough.
        server.host.sql("DELETE FROM pieces WHERE run = 'greedy'");
        wait_until("there is room", || set("v1").send().status == 200);
        admin.signal("parked", "go");
        admin.result("parked");
    }
}

#[test]
fn requests_and_mail_are_held_to_their_rates() {
    let smtp = Smtp::running();
    let server = Server::bare(Host::sqlite(), &smtp.args());
    let (admin, other) = (
        tenant(&server, "acme", json!({"mails_per_hour": 2})),
        tenant(&server, "other", json!({})),
    );
    admin.put("workflows/script/grants", json!({"mail": true}));
    let mails = outcome(
        &admin,
        json!([{"repeat": 3, "each": {"mail": ["a@example.com"]}}]),
    );
    assert_eq!(
        each(&mails[0], "error"),
        json!([null, null, "rate-limited"])
    );

    let receipts = admin.get("tenant")["receipts_url"].take();
    for_tenant(
        &server,
        "acme",
        "tenant/quotas",
        json!({"requests_per_second": 1}),
    );
    let report = || {
        Web::post(
            text(&receipts),
            json!({"message_id": "m", "type": "delivered"}),
        )
    };
    wait_until("outsiders are refused", || report().send().status == 429);
    admin.get("me");
    wait_until("the API is refused", || {
        let answer = admin.api("GET", "me").send();
        answer.status == 429 && answer.headers["retry-after"] == "1"
    });
    (0..20).for_each(|_| _ = other.get("me"));
    wait_until("it is taken again", || {
        admin.api("GET", "me").send().status == 200
    });
}

#[test]
fn a_tenant_far_past_its_storage_cannot_go_on_filling_the_audit_log() {
    let server = Server::bare(Host::sqlite(), &[] as &[&str]);
    let admin = tenant(&server, "acme", json!({}));
    let reader = super::with_role(&admin, "read").get("me")["token"]["id"].take();
    for_tenant(&server, "acme", "tenant/quotas", json!({"stored_mib": 0}));
    let pause = json!({"state": "paused"});
    admin
        .api("PUT", "workflows/script/state")
        .json(&pause)
        .refused(429, "quota-exceeded", "storage");
    admin
        .api("DELETE", &format!("tokens/{}", text(&reader)))
        .gives(204);
    for_tenant(&server, "acme", "workflows/script/state", pause);
}
