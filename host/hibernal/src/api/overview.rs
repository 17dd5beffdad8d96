//! Counts of runs, where one is parked, and a look at a file before it is deployed.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Request, State};
use hibernal_engine::{
    Code, Count, Engine, Error, Graph, HourCount, Name, Stack, Time, WakeUps, limits,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Query, Route, read_call};
use super::{Api, Reply, Who};

pub fn routes() -> OpenApiRouter<Arc<Engine>> {
    OpenApiRouter::new()
        .routes(routes!(count_runs))
        .routes(routes!(count_by_hour))
        .routes(routes!(count_wake_ups))
        .routes(routes!(show_stack))
        .routes(routes!(preview))
}

fn within(name: &str, given: Option<u32>, default: u32, most: u32) -> Result<u32, Error> {
    let number = Some(given.unwrap_or(default)).filter(|number| (1..=most).contains(number));
    number.ok_or_else(|| Code::InvalidInput.error(format!("`{name}` is from 1 to {most}")))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Only {
    workflow: Option<Name>,
}

/// Count the stored runs, by workflow, version and status
#[utoipa::path(get, path = "/v1/counts", security(("token" = ["read"])), params(Only), responses((status = 200, body = Vec<Count>)))]
async fn count_runs(
    State(engine): Api,
    caller: Who,
    Query(only): Query<Only>,
) -> Reply<Vec<Count>> {
    Ok(Json(engine.counts(caller.tenant, only.workflow).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Back {
    /// How far back to go.
    #[param(minimum = 1, maximum = 2400, default = 24)]
    hours: Option<u32>,
}

/// Count the runs that started in each hour, by their present status
#[utoipa::path(get, path = "/v1/counts/hourly", security(("token" = ["read"])), params(Back), responses((status = 200, body = Vec<HourCount>)))]
async fn count_by_hour(
    State(engine): Api,
    caller: Who,
    Query(back): Query<Back>,
) -> Reply<Vec<HourCount>> {
    let back = Duration::from_hours(within("hours", back.hours, 24, 2400)?.into());
    Ok(Json(engine.history(caller.tenant, back).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Ahead {
    /// Now, if it is left out.
    from: Option<Time>,
    /// The length of each step.
    #[param(minimum = 1, maximum = 525600, default = 60)]
    minutes: Option<u32>,
    #[param(minimum = 1, maximum = 100, default = 24)]
    steps: Option<u32>,
}

/// Count the runs that fall due in each step of time
///
/// One call counts up to 100,000 runs. If it gives fewer steps than were asked for, ask again from the next.
#[utoipa::path(get, path = "/v1/counts/wake-ups", security(("token" = ["read"])), params(Ahead), responses((status = 200, body = Vec<WakeUps>)))]
async fn count_wake_ups(
    State(engine): Api,
    caller: Who,
    Query(ahead): Query<Ahead>,
) -> Reply<Vec<WakeUps>> {
    let step = Duration::from_mins(within("minutes", ahead.minutes, 60, 525_600)?.into());
    let steps = within("steps", ahead.steps, 24, 100)?;
    Ok(Json(
        engine
            .wake_ups(caller.tenant, ahead.from, step, steps)
            .await?,
    ))
}

/// Show where a run is parked: its call stack, by function name
#[utoipa::path(get, path = "/v1/runs/{id}/stack", security(("token" = ["read"])), params(("id" = Name, Path)), responses((status = 200, body = Stack)))]
async fn show_stack(State(engine): Api, caller: Who, Route(id): Route<Name>) -> Reply<Stack> {
    Ok(Json(engine.stack(&caller.tenant.run(id)).await?))
}

/// Check a workflow file and give its graph, without deploying it
#[utoipa::path(
    post, path = "/v1/previews", security(("token" = ["deploy"])), request_body(content = String, content_type = "application/yaml"),
    responses((status = 200, body = Graph)),
)]
async fn preview(State(engine): Api, caller: Who, request: Request) -> Reply<Graph> {
    // In UTF-16 a file is twice its size.
    let text = read_call(request, 2 * limits::FILE_BYTES).await?.body;
    Ok(Json(engine.preview(caller.tenant, text.into()).await?))
}
