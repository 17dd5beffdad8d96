use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use hibernal_engine::{
    Deploy, Engine, Graph, Name, Workflow, WorkflowDetail, WorkflowState, limits,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Body, Query, Route, read_call};
use super::paging::{Page, Paging};
use super::problem::Problem;
use super::{Api, Reply, TENANT};

pub fn routes() -> OpenApiRouter<Arc<Engine>> {
    OpenApiRouter::new()
        .routes(routes!(list_workflows))
        .routes(routes!(show_workflow, deploy, delete_workflow))
        .routes(routes!(set_state))
        .routes(routes!(roll_back))
        .routes(routes!(show_graph))
}

/// List workflows, by name
#[utoipa::path(get, path = "/v1/workflows", params(Paging), responses((status = 200, body = Page<Workflow>)))]
async fn list_workflows(State(engine): Api, paging: Paging) -> Reply<Page<Workflow>> {
    Ok(paging.page(
        engine
            .workflows(TENANT, &paging.after_name()?, paging.to_fetch())
            .await?,
        |it| it.name.clone(),
    ))
}

/// Show a workflow: its versions, its triggers, and the events to send it
#[utoipa::path(get, path = "/v1/workflows/{name}", params(("name" = Name, Path)), responses((status = 200, body = WorkflowDetail)))]
async fn show_workflow(State(engine): Api, Route(name): Route<Name>) -> Reply<WorkflowDetail> {
    Ok(Json(engine.workflow(TENANT, &name).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Granting {
    /// Hosts, with commas between, in place of those granted before. Left out, those stay.
    #[param(example = "api.example.com,*.example.org")]
    allow_http: Option<String>,
}

/// A WebAssembly component, or a workflow file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes the body")]
struct Component(Vec<u8>);

/// Deploy a component or a workflow file as the version that new runs start on
#[utoipa::path(
    put, path = "/v1/workflows/{name}", params(("name" = Name, Path), Granting),
    request_body(content = Component, content_type = "application/octet-stream"),
    responses((status = 200, body = WorkflowDetail)),
)]
async fn deploy(
    State(engine): Api,
    Route(name): Route<Name>,
    Query(granting): Query<Granting>,
    request: Request,
) -> Reply<WorkflowDetail> {
    let grants = granting.allow_http.map(|hosts| hosts.parse()).transpose()?;
    let component = read_call(request, limits::COMPONENT_BYTES)
        .await?
        .body
        .into();
    Ok(Json(
        engine
            .deploy(
                TENANT,
                Deploy {
                    name,
                    component,
                    grants,
                },
                || {},
            )
            .await?,
    ))
}

/// Delete a workflow. Its runs finish on the versions they are on
#[utoipa::path(delete, path = "/v1/workflows/{name}", params(("name" = Name, Path)), responses((status = 204)))]
async fn delete_workflow(
    State(engine): Api,
    Route(name): Route<Name>,
) -> Result<StatusCode, Problem> {
    engine
        .set_state(TENANT, name, WorkflowState::Deleted)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewState {
    pub state: Switch,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Switch {
    Active,
    Paused,
    Disabled,
}

/// Pause, disable or enable a workflow
#[utoipa::path(
    put, path = "/v1/workflows/{name}/state", params(("name" = Name, Path)), request_body = NewState,
    responses((status = 200, body = WorkflowDetail)),
)]
async fn set_state(
    State(engine): Api,
    Route(name): Route<Name>,
    Body(new): Body<NewState>,
) -> Reply<WorkflowDetail> {
    let state = match new.state {
        Switch::Active => WorkflowState::Active,
        Switch::Paused => WorkflowState::Paused,
        Switch::Disabled => WorkflowState::Disabled,
    };
    engine.set_state(TENANT, name.clone(), state).await?;
    Ok(Json(engine.workflow(TENANT, &name).await?))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    /// The start of a version's digest. Left out, it is the version before the present one.
    pub version: Option<String>,
}

/// Make an earlier version the one that new runs start on
#[utoipa::path(
    post, path = "/v1/workflows/{name}/rollback", params(("name" = Name, Path)), request_body = Rollback,
    responses((status = 200, body = WorkflowDetail)),
)]
async fn roll_back(
    State(engine): Api,
    Route(name): Route<Name>,
    Body(to): Body<Rollback>,
) -> Reply<WorkflowDetail> {
    Ok(Json(
        engine
            .roll_back(TENANT, name, to.version.as_deref())
            .await?,
    ))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct OfVersion {
    /// The start of a version's digest. Left out, it is the present one.
    version: Option<String>,
}

/// Show a workflow file's steps, the ways between them, and how many runs are at each
#[utoipa::path(
    get, path = "/v1/workflows/{name}/graph",
    params(("name" = Name, Path), OfVersion),
    responses((status = 200, body = Graph)),
)]
async fn show_graph(
    State(engine): Api,
    Route(name): Route<Name>,
    Query(of): Query<OfVersion>,
) -> Reply<Graph> {
    Ok(Json(
        engine.graph(TENANT, &name, of.version.as_deref()).await?,
    ))
}
