//! Every route in the OpenAPI document, so that one which is added later is tested too.

use serde_json::{Value, json};

use super::{tenant, with_role};
use crate::harness::*;

/// The victim has one of each thing under this name, and none under the other, which is as long.
const THERE: &str = "order-42";
const ABSENT: &str = "order-99";
/// In the content of everything that the victim has.
const MARK: &str = "confidential";

/// Each role, with those that it includes.
const ROLES: [(&str, &[&str]); 5] = [
    ("publish", &["publish"]),
    ("read", &["read"]),
    ("operate", &["operate", "read", "publish"]),
    ("deploy", &["deploy", "read"]),
    ("admin", &["admin", "deploy", "operate", "read", "publish"]),
];

struct Route {
    method: String,
    path: String,
    /// None is any token.
    role: Option<String>,
    takes_body: bool,
    is_stream: bool,
}

fn routes(server: &Server) -> Vec<Route> {
    let document = Web::new("GET", &format!("{}/openapi.json", server.url)).ok();
    let mut routes = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            routes.push(Route {
                method: method.to_uppercase(),
                path: path.strip_prefix("/v1/").unwrap().to_owned(),
                role: items(&operation["security"][0]["token"])
                    .first()
                    .map(|role| text(role).to_owned()),
                takes_body: operation.get("requestBody").is_some(),
                is_stream: operation["responses"]["200"]["content"]
                    .get("text/event-stream")
                    .is_some(),
            });
        }
    }
    assert!(routes.len() > 30);
    routes
}

impl Route {
    fn path_for(&self, name: &str) -> String {
        let fill = |part| match part {
            "{action}" => "halt",
            _ if part.starts_with('{') => name,
            _ => part,
        };
        Vec::from_iter(self.path.split('/').map(fill)).join("/")
    }

    /// One that the route would act on, and that names the thing wherever it can.
    fn body(&self, name: &str) -> Value {
        match (&*self.method, &*self.path) {
            _ if !self.takes_body => Value::Null,
            ("POST", "runs") => json!({"workflow": name, "id": name}),
            ("POST", "runs/{id}/signals") => json!({"name": "go"}),
            ("POST", "actions/{action}") => json!({"filter": {"workflow": name}}),
            ("POST", "events") => json!({"name": "paid", "key": name}),
            ("POST", "receipts") => json!({"message_id": name, "type": "delivered"}),
            ("POST", "tokens") => json!({"name": name, "roles": ["read"]}),
            ("POST", "tenants") => json!({"name": name}),
            ("PUT", "tenant") => json!({"zone": "Asia/Tokyo"}),
            ("PUT", "workflows/{name}") => json!({"steps": [{"return": 1}]}),
            ("PUT", "workflows/{name}/state") => json!({"state": "disabled"}),
            ("PUT", "workflows/{name}/grants") => json!({"mail": true}),
            ("PUT", "variables/{name}") => json!({"value": 0, "if_version": 1}),
            ("PUT", "secrets/{name}") => json!({"value": "theirs"}),
            ("POST", "inbox/{id}") => json!({"approved": true}),
            ("POST", "previews") => json!({"steps": [{"start": name}]}),
            _ => json!({}),
        }
    }

    fn call(&self, caller: &Server, name: &str) -> Web {
        caller
            .api(&self.method, &self.path_for(name))
            .json(self.body(name))
    }
}

/// Gives its token's id.
fn fill(victim: &Server) -> String {
    victim.deploy_plainly(THERE, &format!("steps: [{{wait: {{signal: {MARK}}}}}]"));
    victim.put(&format!("variables/{THERE}"), json!({"value": MARK}));
    victim.put(&format!("secrets/{THERE}"), json!({"value": MARK}));
    victim.put(&format!("secrets/{MARK}"), json!({"value": MARK}));
    let script = json!([{"log": MARK}, {"track": THERE}, {"mint": MARK, "approver": MARK, "title": MARK},
        {"any": [{"signal": "go"}, {"event": "paid"}, {"receipt": THERE}, {"resume": MARK}], "timeout": "1d"}]);
    victim.start_keyed("script", THERE, THERE, script);
    victim.until(THERE, "parks", |run| run["status"] == "waiting");
    text(
        &victim
            .post("tokens", json!({"name": MARK, "roles": ["read"]}))
            .ok()["id"],
    )
    .to_owned()
}

/// All that the victim's admin can read, but for what changes by the clock.
fn state(victim: &Server) -> Value {
    let paths = [
        "workflows",
        "runs",
        "variables",
        "secrets",
        "tokens",
        "audit",
        "me",
        "inbox",
        &format!("runs/{THERE}/timeline"),
    ];
    json!([
        paths.map(|path| victim.get(path)),
        victim.get("tenant")["quotas"]
    ])
}

#[test]
fn no_token_and_a_wrong_role_get_nothing_and_learn_nothing() {
    for server in Server::both() {
        let victim = tenant(&server, THERE, json!({}));
        fill(&victim);
        let holders = ROLES.map(|(role, includes)| (with_role(&victim, role), includes));
        let revoked = with_role(&victim, "admin");
        victim
            .api(
                "DELETE",
                &format!("tokens/{}", text(&revoked.get("me")["token"]["id"])),
            )
            .ok();
        let (tenant_part, _) = victim.token.rsplit_once('_').unwrap();
        let unknown = [&format!("{tenant_part}_00"), "hibernal_2_00", "wrong"]
            .map(|token| server.with_token(token));
        let before = state(&victim);
        for route in routes(&server) {
            let same_refusal = |status, call: &dyn Fn(&str) -> Web| {
                let [there, absent] = [THERE, ABSENT].map(|name| call(name).gives(status).text);
                assert_eq!(there, absent, "{} {}", route.method, route.path);
                there
            };
            same_refusal(401, &|name| {
                Web::new(
                    &route.method,
                    &format!("{}/v1/{}", server.url, route.path_for(name)),
                )
            });
            let refusal = same_refusal(401, &|name| route.call(&revoked, name));
            for stranger in &unknown {
                assert_eq!(
                    same_refusal(401, &|name| route.call(stranger, name)),
                    refusal
                );
            }
            let Some(role) = &route.role else {
                assert_eq!(route.path, "me", "only this takes any token");
                continue;
            };
            assert!(
                route.method == "GET" || role != "read",
                "{} changes something",
                route.path
            );
            for (holder, _) in holders
                .iter()
                .filter(|(_, includes)| !includes.contains(&&**role))
            {
                assert_contains(&same_refusal(403, &|name| route.call(holder, name)), role);
            }
        }
        assert_eq!(state(&victim), before);
    }
}

#[test]
fn a_role_opens_the_routes_that_name_it() {
    let server = Server::sqlite();
    let admin = tenant(&server, "acme", json!({}));
    for (role, includes) in ROLES {
        let holder = with_role(&admin, role);
        assert_eq!(items(&holder.get("me")["roles"]).len(), includes.len());
        for route in routes(&server).iter().filter(|route| !route.is_stream) {
            if route
                .role
                .as_ref()
                .is_none_or(|role| includes.contains(&&**role))
            {
                let answer = holder
                    .api(&route.method, &route.path_for(ABSENT))
                    .json("{}")
                    .send();
                assert!(
                    ![401, 403, 500].contains(&answer.status),
                    "{role}, {}: {answer:?}",
                    route.path
                );
            }
        }
    }
    let metrics = |token: &str| {
        Web::new("GET", &format!("{}/metrics", server.url))
            .header("authorization", &format!("Bearer {token}"))
    };
    metrics(&admin.token).refused(403, "forbidden", "operator");
    metrics(&server.token).gives(200);
}

/// An answer, less the values that differ from one call to the next.
fn shape(value: &Value) -> Value {
    match value {
        Value::Object(members) => (members.iter())
            .filter(|(name, _)| {
                !["id", "token", "usage", "at", "from", "hour"].contains(&name.as_str())
                    && !name.ends_with("_at")
            })
            .map(|(name, value)| (name.clone(), shape(value)))
            .collect(),
        Value::Array(items) => items.iter().map(shape).collect(),
        other => other.clone(),
    }
}

#[test]
fn another_tenants_admin_gets_what_it_would_if_the_victim_had_nothing() {
    for server in Server::both() {
        let victim = tenant(&server, THERE, json!({}));
        let (token_id, before) = (fill(&victim), state(&victim));
        let (approval_id, no_approval) =
            (victim.get("inbox")["items"][0]["id"].take(), "0".repeat(64));
        // One asks for what the victim has, and its twin for what nobody has.
        let (prying, twin) = (
            tenant(&server, "prying", json!({})),
            tenant(&server, "twin", json!({})),
        );
        let mut updates = prying.api("GET", "updates").stream();
        let mut routes = routes(&server);
        // The deploy would give them a workflow of that name, and the audit log has their tokens' ids.
        routes.sort_by_key(|route| route.method == "PUT" && route.path == "workflows/{name}");
        for route in routes.iter().filter(|route| !route.is_stream) {
            let (there, absent) = match &*route.path {
                "tokens/{id}" => (&*token_id, ABSENT),
                "inbox/{id}" => (text(&approval_id), &*no_approval),
                _ => (THERE, ABSENT),
            };
            let [got, expected] = [(&prying, there), (&twin, absent)].map(|(caller, name)| {
                let answer = route.call(caller, name).send();
                assert!(!answer.text.contains(MARK), "{}: {answer:?}", route.path);
                let mut body =
                    serde_json::from_str(&answer.text.replace(name, "NAME")).unwrap_or(Value::Null);
                for own in ["/tenant", "/name", "/receipts_url"] {
                    body.pointer_mut(own).map(Value::take);
                }
                match &*route.path {
                    "audit" => json!([answer.status, each(&body["items"], "action")]),
                    "tokens" if route.method == "GET" => {
                        json!([answer.status, items(&body["items"]).len()])
                    }
                    _ => json!([answer.status, shape(&body)]),
                }
            });
            assert_eq!(got, expected, "{} {}", route.method, route.path);
            let [got, expected] = [THERE, ABSENT].map(|name| {
                route
                    .call(&prying, THERE)
                    .header("hibernal-tenant", name)
                    .gives(403)
                    .text
            });
            assert_eq!(got, expected);
        }
        assert_eq!(state(&victim), before);

        victim.signal(THERE, "go");
        assert_eq!(victim.result(THERE)[3]["met"], json!([0]));
        prying.start("own", json!(null));
        assert!(!updates("succeeded").contains(THERE));
    }
}

#[test]
fn an_id_passed_through_the_wit_finds_nothing_of_another_tenant() {
    for server in Server::both() {
        let victim = tenant(&server, THERE, json!({}));
        fill(&victim);
        let before = state(&victim);
        let [got, expected] = [("prying", THERE), ("twin", ABSENT)].map(|(caller, name)| {
            let caller = tenant(&server, caller, json!({}));
            caller.put("workflows/script/grants", json!({"secrets": ["*"], "variables": ["*"], "start": ["*"]}));
            let script = json!([
                {"ask": name, "data": 1}, {"child": name}, {"start": name}, {"receipt": name}, {"resume": name},
                {"secret": name}, {"reference": name}, {"mint": "link", "signed": name},
                {"get": name}, {"swap": name, "expect": 1, "value": 0}, {"track": name},
                {"publish": "paid", "key": name}, {"children": name}, {"change": name, "after": 0, "timeout": "1ms", "default": 0},
            ]);
            let result = super::outcome(&caller, script).to_string().replace(name, "NAME");
            let essence = |it: &Value| if it.get("data").is_some() { it["data"].clone() } else { it.clone() };
            Vec::from_iter(items(&serde_json::from_str(&result).unwrap()).iter().map(essence))
        });
        assert_eq!(got, expected);
        assert!(
            got[..8].iter().all(|it| it["error"] == "not-found"),
            "{got:?}"
        );
        assert_eq!(state(&victim), before);
    }
}
