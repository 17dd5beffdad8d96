//! Tenants who do not trust each other. Every request here goes to the tests' own servers and mocks.

mod egress;
mod grants;
mod guests;
mod keys;
mod quotas;
mod routes;
mod secrets;
mod tokens;
mod uploads;

use serde_json::{Value, json};

use crate::harness::*;

/// A new tenant, through its admin's token, with the script deployed and nothing granted.
fn tenant(server: &Server, name: &str, quotas: Value) -> Server {
    let made = server.post("tenants", json!({"name": name, "quotas": quotas}));
    let tenant = server.with_token(text(&made.ok()["token"]));
    tenant
        .api("PUT", "workflows/script")
        .body(crate::harness::guests::script_with(""))
        .ok();
    tenant
}

/// Through a new token of the same tenant, which has this role alone.
fn with_role(admin: &Server, role: &str) -> Server {
    let minted = admin
        .post("tokens", json!({"name": role, "roles": [role]}))
        .ok();
    admin.with_token(text(&minted["token"]))
}

/// The result of a script.
#[track_caller]
fn outcome(tenant: &Server, script: Value) -> Value {
    let mut started = tenant
        .post(
            "runs?wait=300",
            json!({"workflow": "script", "input": script}),
        )
        .ok();
    assert_eq!(started["run"]["status"], "succeeded", "{started}");
    started["run"]["result"].take()
}

/// As the operator, for a tenant.
fn for_tenant(operator: &Server, tenant: &str, path: &str, body: Value) -> Value {
    operator
        .api("PUT", path)
        .header("hibernal-tenant", tenant)
        .json(body)
        .ok()
}
