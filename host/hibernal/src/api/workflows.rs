use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use hibernal_engine::{
    Caller, Deploy, Engine, GrantChange, Granting, Graph, Name, Role, Workflow, WorkflowDetail,
    WorkflowState, limits,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Body, Query, Route, read_call};
use super::grants::GrantQuery;
use super::paging::{Page, Paging};
use super::problem::Problem;
use super::{Api, Reply, Who};

pub fn routes() -> OpenApiRouter<Arc<Engine>> {
    OpenApiRouter::new()
        .routes(routes!(list_workflows))
        .routes(routes!(show_workflow, deploy, delete_workflow))
        .routes(routes!(set_state))
        .routes(routes!(set_grants))
        .routes(routes!(roll_back))
        .routes(routes!(show_graph))
}

/// List workflows, by name
#[utoipa::path(get, path = "/v1/workflows", security(("token" = ["read"])), params(Paging), responses((status = 200, body = Page<Workflow>)))]
async fn list_workflows(State(engine): Api, caller: Who, paging: Paging) -> Reply<Page<Workflow>> {
    Ok(paging.page(
        engine
            .workflows(caller.tenant, &paging.after_name()?, paging.to_fetch())
            .await?,
        |it| it.name.clone(),
    ))
}

/// Show a workflow: its versions, its triggers, and the events to send it
#[utoipa::path(get, path = "/v1/workflows/{name}", security(("token" = ["read"])), params(("name" = Name, Path)), responses((status = 200, body = WorkflowDetail)))]
async fn show_workflow(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
) -> Reply<WorkflowDetail> {
    let mut detail = engine.workflow(caller.tenant, &name).await?;
    detail.webhook_url.take_if(|_| !may_start_runs(&caller));
    Ok(Json(detail))
}

/// Whoever deploys can give a workflow a schedule.
fn may_start_runs(caller: &Caller) -> bool {
    caller.has(Role::Operate) || caller.has(Role::Deploy)
}

/// Change what a workflow's runs may do, its parked ones too
///
/// Adding to them needs `admin`, but for `start`. Adding private addresses needs `operator`.
#[utoipa::path(
    put, path = "/v1/workflows/{name}/grants", security(("token" = ["deploy"])), params(("name" = Name, Path)), request_body = GrantChange,
    responses((status = 200, body = WorkflowDetail)),
)]
async fn set_grants(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
    Body(change): Body<GrantChange>,
) -> Reply<WorkflowDetail> {
    engine
        .grant(caller.tenant, name.clone(), Granting::new(&caller, change)?)
        .await?;
    Ok(Json(engine.workflow(caller.tenant, &name).await?))
}

/// A WebAssembly component, or a workflow file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes the body")]
struct Component(Vec<u8>);

/// Deploy a component or a workflow file as the version that new runs start on
#[utoipa::path(
    put, path = "/v1/workflows/{name}", security(("token" = ["deploy"])), params(("name" = Name, Path), GrantQuery),
    request_body(content = Component, content_type = "application/octet-stream"),
    responses((status = 200, body = WorkflowDetail)),
)]
async fn deploy(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
    Query(granting): Query<GrantQuery>,
    request: Request,
) -> Reply<WorkflowDetail> {
    let grants = Some(Granting::new(&caller, granting.change()?)?);
    let component = read_call(request, limits::COMPONENT_BYTES)
        .await?
        .body
        .into();
    Ok(Json(
        engine
            .deploy(
                caller.tenant,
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
#[utoipa::path(delete, path = "/v1/workflows/{name}", security(("token" = ["deploy"])), params(("name" = Name, Path)), responses((status = 204)))]
async fn delete_workflow(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
) -> Result<StatusCode, Problem> {
    engine
        .set_state(caller.tenant, name, WorkflowState::Deleted)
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
    put, path = "/v1/workflows/{name}/state", security(("token" = ["deploy"])), params(("name" = Name, Path)), request_body = NewState,
    responses((status = 200, body = WorkflowDetail)),
)]
async fn set_state(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
    Body(new): Body<NewState>,
) -> Reply<WorkflowDetail> {
    let state = match new.state {
        Switch::Active => WorkflowState::Active,
        Switch::Paused => WorkflowState::Paused,
        Switch::Disabled => WorkflowState::Disabled,
    };
    engine.set_state(caller.tenant, name.clone(), state).await?;
    Ok(Json(engine.workflow(caller.tenant, &name).await?))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    /// The start of a version's digest. Left out, it is the version before the present one.
    pub version: Option<String>,
}

/// Make an earlier version the one that new runs start on
#[utoipa::path(
    post, path = "/v1/workflows/{name}/rollback", security(("token" = ["deploy"])), params(("name" = Name, Path)), request_body = Rollback,
    responses((status = 200, body = WorkflowDetail)),
)]
async fn roll_back(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
    Body(to): Body<Rollback>,
) -> Reply<WorkflowDetail> {
    Ok(Json(
        engine
            .roll_back(caller.tenant, name, to.version.as_deref())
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
    get, path = "/v1/workflows/{name}/graph", security(("token" = ["read"])),
    params(("name" = Name, Path), OfVersion),
    responses((status = 200, body = Graph)),
)]
async fn show_graph(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
    Query(of): Query<OfVersion>,
) -> Reply<Graph> {
    Ok(Json(
        engine
            .graph(caller.tenant, &name, of.version.as_deref())
            .await?,
    ))
}
