//! The HTTP API: a thin face of the engine's operations, with its OpenAPI document made from this code.

mod calls;
mod document;
pub mod events;
mod extract;
pub mod monitor;
mod pages;
pub mod paging;
pub mod problem;
pub mod runs;
pub mod tenant;
mod updates;
pub mod workflows;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::get;
use hibernal_engine::{Code, Engine, TenantId};
use sha2::{Digest, Sha256};
use utoipa_axum::router::OpenApiRouter;

use self::problem::Problem;

type Api = State<Arc<Engine>>;
type Reply<T> = Result<axum::Json<T>, Problem>;

/// The admin token's.
const TENANT: TenantId = TenantId::DEFAULT;

/// All under `/v1` needs the token. Links and webhooks are their own credentials.
pub fn router(engine: Arc<Engine>, token: &str) -> Router {
    let (protected, routes) = OpenApiRouter::new()
        .merge(workflows::routes())
        .merge(runs::routes())
        .merge(events::routes())
        .merge(tenant::routes())
        .merge(updates::routes())
        .split_for_parts();
    let document = Arc::new(routes);
    protected
        .merge(monitor::metrics())
        .route_layer(middleware::from_fn_with_state(
            Sha256::digest(token).into(),
            authenticate,
        ))
        .route(
            "/openapi.json",
            get(|| async move { axum::Json(document::complete((*document).clone())) }),
        )
        .merge(calls::routes())
        .fallback(|| async {
            Problem::from(Code::NotFound.error("there is no such route; /openapi.json lists them"))
        })
        .method_not_allowed_fallback(|| async {
            Problem::from(Code::MethodNotAllowed.error("this route does not take that method"))
        })
        .layer(middleware::from_fn(monitor::watch))
        .merge(monitor::health())
        .with_state(engine)
}

/// Hashes are compared, so that timing tells nothing of the token.
async fn authenticate(
    State(expected): State<[u8; 32]>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let credentials = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    match token {
        Some(token) if Sha256::digest(token)[..] == expected => Ok(next.run(request).await),
        Some(_) => Err(Code::Unauthorized
            .error("the token is not this server's")
            .into()),
        None => Err(Code::Unauthorized
            .error("send the API token as `Authorization: Bearer TOKEN`")
            .into()),
    }
}
