//! Lets a request through only with a token that has its route's role.
//!
//! The role is read from the route's own OpenAPI operation, `security(("token" = ["read"]))`, so the
//! document cannot differ from what is enforced. A route that names none is the operator's.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, Method, header};
use axum::middleware::Next;
use axum::response::Response;
use hibernal_engine::{Code, Engine, Error, Name, Role};
use utoipa::openapi::OpenApi;
use utoipa::openapi::path::Operation;

use super::document::operations;
use super::problem::Problem;

/// With it the operator acts for a tenant. Its value is the name, percent-encoded.
pub const TENANT_HEADER: &str = "hibernal-tenant";

pub struct Guard {
    engine: Arc<Engine>,
    /// By path. None is any valid token.
    roles: HashMap<String, HashMap<Method, Option<Role>>>,
}

impl Guard {
    pub fn new(engine: Arc<Engine>, mut document: OpenApi) -> Arc<Self> {
        let mut roles: HashMap<_, HashMap<_, _>> = HashMap::new();
        for (path, method, operation) in operations(&mut document) {
            roles
                .entry(path.to_owned())
                .or_default()
                .insert(method, role_of(operation));
        }
        Arc::new(Self { engine, roles })
    }

    fn role_for(&self, request: &Request) -> Option<Role> {
        let method = match request.method() {
            &Method::HEAD => &Method::GET,
            method => method,
        };
        let path = request.extensions().get::<MatchedPath>();
        match path.and_then(|path| self.roles.get(path.as_str())) {
            // A method that the route lacks is refused next, whatever the role.
            Some(methods) => *methods.get(method)?,
            None => Some(Role::Operator),
        }
    }
}

pub fn role_of(operation: &Operation) -> Option<Role> {
    match serde_json::json!(operation.security)[0]["token"]
        .as_array()
        .map(Vec::as_slice)
    {
        Some([]) => None,
        Some([role]) => Some(serde_json::from_value(role.clone()).expect("a route names a role")),
        _ => Some(Role::Operator),
    }
}

pub fn bearer(headers: &HeaderMap) -> Result<&str, Error> {
    let credentials = headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    match credentials {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(Code::Unauthorized.error("send the API token as `Authorization: Bearer TOKEN`")),
    }
}

/// It reads neither the path's values nor the body, so a refusal tells nothing of what exists.
pub async fn admit(
    State(guard): State<Arc<Guard>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let headers = request.headers();
    let (token, tenant) = (bearer(headers)?, headers.get(TENANT_HEADER));
    let decode = |name: &header::HeaderValue| {
        percent_encoding::percent_decode(name.as_bytes())
            .decode_utf8_lossy()
            .parse()
    };
    let tenant: Option<Name> = tenant.map(decode).transpose()?;
    let caller = guard.engine.authenticate(token, tenant.as_ref()).await?;
    let role = guard.role_for(&request);
    let is_audited =
        role >= Some(Role::Deploy) && matches!(*request.method(), Method::PUT | Method::POST);
    let admitted = guard.engine.admit_request(&caller, is_audited).await;
    role.map(|role| caller.require(role, "use this route"))
        .transpose()?;
    // Held here, since a handler keeps its body until it answers.
    let share = Arc::new(admitted?);
    request.extensions_mut().insert(share.clone());
    request.extensions_mut().insert(caller.clone());
    Ok(caller.acting(next.run(request)).await)
}
