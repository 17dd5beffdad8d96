//! Approvals and forms, for those who hold a token and not the link.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use hibernal_engine::{Engine, LinkKind, Pending, limits};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::calls::{decision, form_refusal, typed};
use super::extract::{Route, read_call};
use super::paging::{Page, Paging};
use super::problem::Problem;
use super::{Api, Reply, Who};

pub fn routes() -> OpenApiRouter<Arc<Engine>> {
    OpenApiRouter::new()
        .routes(routes!(list_pending))
        .routes(routes!(answer))
}

/// List the approvals and forms that runs are waiting for, newest first
#[utoipa::path(get, path = "/v1/inbox", security(("token" = ["read"])), params(Paging), responses((status = 200, body = Page<Pending>)))]
async fn list_pending(State(engine): Api, caller: Who, paging: Paging) -> Reply<Page<Pending>> {
    let found = engine.pending(caller.tenant, paging.position()?, paging.limit());
    Ok(Page::of(found.await?))
}

/// Decide an approval, or fill in a form
///
/// The body is what its link takes: `approved` and perhaps `comment`, or the form's fields.
/// The run is told that the approver was `token:` and the token's name.
#[utoipa::path(
    post, path = "/v1/inbox/{id}", security(("token" = ["operate"])), params(("id" = String, Path)),
    request_body = std::collections::BTreeMap<String, serde_json::Value>,
    responses((status = 204), (status = 410, description = "It was answered, or its run has moved on.", body = Problem, content_type = "application/problem+json")),
)]
async fn answer(
    State(engine): Api,
    caller: Who,
    Route(id): Route<String>,
    request: Request,
) -> Result<StatusCode, Problem> {
    let call = read_call(request, limits::CALL_BYTES).await?;
    let link = engine.pending_link(caller.tenant, &id).await?;
    let typed = typed(&call)?;
    if let LinkKind::Form(page) = &link.kind {
        let values = page.read(&typed).map_err(form_refusal)?;
        engine.submit(&link, &values).await?;
    } else {
        let (approved, comment) = decision(&typed)?;
        engine
            .decide_by_token(&caller, &link, approved, comment.as_deref())
            .await?;
    }
    Ok(StatusCode::NO_CONTENT)
}
