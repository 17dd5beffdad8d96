//! The HTTP API: a thin face of the engine's operations, with its OpenAPI document made from this code.

pub mod access;
mod calls;
mod document;
pub mod events;
mod extract;
pub mod grants;
pub mod guard;
mod inbox;
pub mod monitor;
mod overview;
mod pages;
pub mod paging;
pub mod problem;
pub mod runs;
pub mod tenant;
mod updates;
pub mod workflows;

use std::sync::Arc;

use axum::extract::State;
use axum::routing::get;
use axum::{Extension, Router, middleware};
use hibernal_engine::{Caller, Code, Engine};
use utoipa_axum::router::OpenApiRouter;

pub use self::guard::TENANT_HEADER;
use self::problem::Problem;

type Api = State<Arc<Engine>>;
type Reply<T> = Result<axum::Json<T>, Problem>;
/// The holder of the request's token, whose `tenant` is the one to act for.
type Who = Extension<Arc<Caller>>;

/// All under `/v1` needs a token with the route's role. Links and webhooks are their own credentials.
pub fn router(engine: Arc<Engine>) -> Router {
    let (protected, routes) = OpenApiRouter::new()
        .merge(workflows::routes())
        .merge(runs::routes())
        .merge(events::routes())
        .merge(tenant::routes())
        .merge(access::routes())
        .merge(overview::routes())
        .merge(inbox::routes())
        .merge(updates::routes())
        .split_for_parts();
    let guard = guard::Guard::new(engine.clone(), routes.clone());
    let document = Arc::new(routes);
    protected
        .merge(monitor::metrics())
        .route_layer(middleware::from_fn_with_state(guard, guard::admit))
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
        .layer(middleware::from_fn_with_state(
            engine.clone(),
            monitor::watch,
        ))
        .merge(monitor::health())
        .with_state(engine)
}
