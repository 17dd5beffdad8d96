//! Routes for load balancers and Prometheus, and the watch on all other routes.

use std::sync::Arc;

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use hibernal_engine::Engine;

use super::Api;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// These tell nothing that needs a token.
pub fn health() -> Router<Arc<Engine>> {
    Router::new()
        .route("/healthz", get(|| async { "ok\n" }))
        .route("/readyz", get(ready))
}

/// For the operator alone, since they count every tenant's work.
pub fn metrics() -> Router<Arc<Engine>> {
    let scrape = |State(engine): Api| async move {
        (
            [(header::CONTENT_TYPE, OPEN_METRICS)],
            engine.metrics().await,
        )
    };
    Router::new().route("/metrics", get(scrape))
}

async fn ready(State(engine): Api) -> impl IntoResponse {
    if !engine.is_advancing_runs() {
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "this node is taking no work\n",
        )
    } else if !engine.database_answers().await {
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "the database does not answer\n",
        )
    } else {
        (StatusCode::OK, "ok\n")
    }
}

pub async fn watch(State(engine): Api, request: Request, next: Next) -> Response {
    let (method, route) = (
        request.method().clone(),
        request.extensions().get::<MatchedPath>().cloned(),
    );
    let traceparent = request.headers().get("traceparent").cloned();
    hibernal_engine::serve_request(
        &method,
        route.as_ref().map_or("none", MatchedPath::as_str),
        traceparent.as_ref().and_then(|value| value.to_str().ok()),
        engine.answering(next.run(request)),
    )
    .await
}
