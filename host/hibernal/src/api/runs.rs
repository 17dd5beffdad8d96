use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use hibernal_engine::{
    Acted, Action, Code, Engine, Name, Run, RunDetail, RunFilter, Signal, Start, StartOutcome,
    Stream, Time,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Body, IdempotencyKey, LongPoll, Query, Route};
use super::paging::{Page, Paging};
use super::problem::Problem;
use super::{Api, Reply, Who};

pub fn routes() -> OpenApiRouter<Arc<Engine>> {
    OpenApiRouter::new()
        .routes(routes!(list_runs, start))
        .routes(routes!(show_run))
        .routes(routes!(timeline))
        .routes(routes!(signal))
        .routes(routes!(act))
        .routes(routes!(act_on_all))
}

#[derive(Serialize, ToSchema)]
struct StartReply {
    id: Name,
    outcome: StartOutcome,
    /// With `wait`: the run once it has ended, or as it is when the time is up.
    run: Option<RunDetail>,
}

/// Start a run, or signal the one that has its key
#[utoipa::path(
    post, path = "/v1/runs", security(("token" = ["operate"])), params(LongPoll, IdempotencyKey), request_body = Start,
    responses(
        (status = 201, description = "A run was made.", body = StartReply),
        (status = 200, description = "The run was there already.", body = StartReply),
    ),
)]
async fn start(
    State(engine): Api,
    caller: Who,
    Query(poll): Query<LongPoll>,
    IdempotencyKey(key): IdempotencyKey,
    Body(start): Body<Start>,
) -> Result<(StatusCode, Json<StartReply>), Problem> {
    let (started, run) = match poll.wait()? {
        Some(wait) => {
            let (started, run) = engine
                .start_and_wait(caller.tenant, start, key.as_ref(), wait)
                .await?;
            (started, Some(run))
        }
        None => (
            engine.start(caller.tenant, start, key.as_ref()).await?,
            None,
        ),
    };
    let is_new = matches!(
        started.outcome,
        StartOutcome::Started | StartOutcome::Queued
    );
    let status = if is_new {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    };
    Ok((
        status,
        Json(StartReply {
            id: started.id,
            outcome: started.outcome,
            run,
        }),
    ))
}

/// List runs, newest first
///
/// Where matches are rare, a page may be short or empty. There may be more until `next` is null.
#[utoipa::path(get, path = "/v1/runs", security(("token" = ["read"])), params(RunFilter, Paging), responses((status = 200, body = Page<Run>)))]
async fn list_runs(
    State(engine): Api,
    caller: Who,
    Query(filter): Query<RunFilter>,
    paging: Paging,
) -> Reply<Page<Run>> {
    let found = engine.runs(caller.tenant, &filter, paging.position()?, paging.limit());
    Ok(Page::of(found.await?))
}

/// Show a run, or wait for its result
#[utoipa::path(get, path = "/v1/runs/{id}", security(("token" = ["read"])), params(("id" = Name, Path), LongPoll), responses((status = 200, body = RunDetail)))]
async fn show_run(
    State(engine): Api,
    caller: Who,
    Route(id): Route<Name>,
    Query(poll): Query<LongPoll>,
) -> Reply<RunDetail> {
    Ok(Json(
        engine
            .ended(&caller.tenant.run(id), poll.wait()?.unwrap_or_default())
            .await?,
    ))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct After {
    /// The number of the last entry that the caller has.
    after: Option<i64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Timeline {
    /// The next few. There are no more for now when this is empty.
    pub entries: Vec<TimelineEntry>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TimelineEntry {
    pub number: i64,
    pub at: Time,
    pub stream: Stream,
    pub text: String,
    /// The exact bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
}

/// Read a run's timeline: its start, parks, wakes, requests, logs and attempts
#[utoipa::path(get, path = "/v1/runs/{id}/timeline", security(("token" = ["read"])), params(("id" = Name, Path), After), responses((status = 200, body = Timeline)))]
async fn timeline(
    State(engine): Api,
    caller: Who,
    Route(id): Route<Name>,
    Query(After { after }): Query<After>,
) -> Reply<Timeline> {
    let run = caller.tenant.run(id);
    let entries = engine.journal(&run, after.unwrap_or(0), i64::MAX).await?;
    if entries.is_empty() {
        engine.run(&run).await?;
    }
    let entries = entries.into_iter().map(|(number, entry)| TimelineEntry {
        number,
        at: entry.at,
        stream: entry.stream,
        text: String::from_utf8_lossy(&entry.bytes).into_owned(),
        base64: str::from_utf8(&entry.bytes)
            .is_err()
            .then(|| BASE64_STANDARD.encode(&entry.bytes)),
    });
    Ok(Json(Timeline {
        entries: entries.collect(),
    }))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SignalReply {
    pub outcome: SignalOutcome,
    /// True if its idempotency key had sent it before.
    pub duplicate: bool,
    #[schema(nullable = false)]
    pub reply: Option<hibernal_engine::Json>,
    /// Why it was refused, or left unanswered.
    pub reason: Option<String>,
}

/// `stored` is all that is known without `wait`, or when its time is up. `unanswered` is a run that ended first.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SignalOutcome {
    Stored,
    Replied,
    Refused,
    Unanswered,
}

/// Send a signal to one run, and perhaps wait for its reply
#[utoipa::path(
    post, path = "/v1/runs/{id}/signals", security(("token" = ["operate"])), params(("id" = Name, Path), LongPoll, IdempotencyKey), request_body = Signal,
    responses((status = 200, body = SignalReply)),
)]
async fn signal(
    State(engine): Api,
    caller: Who,
    Route(id): Route<Name>,
    Query(poll): Query<LongPoll>,
    IdempotencyKey(key): IdempotencyKey,
    Body(signal): Body<Signal>,
) -> Reply<SignalReply> {
    let (run, wait) = (caller.tenant.run(id), poll.wait()?);
    let sent = engine
        .signal(&run, &signal, wait.is_some(), key.as_ref())
        .await?;
    let answer = match sent.question.zip(wait) {
        Some((question, wait)) => engine.reply(&run, &question, wait).await,
        None => Ok(None),
    };
    let (outcome, reply, reason) = match answer {
        Ok(None) => (SignalOutcome::Stored, None, None),
        Ok(reply) => (SignalOutcome::Replied, reply, None),
        Err(error) if error.code == Code::Refused => {
            (SignalOutcome::Refused, None, Some(error.message))
        }
        Err(error) if error.code == Code::RunEnded => {
            (SignalOutcome::Unanswered, None, Some(error.message))
        }
        Err(error) => return Err(error.into()),
    };
    Ok(Json(SignalReply {
        outcome,
        duplicate: sent.duplicate,
        reply,
        reason,
    }))
}

/// Wake, cancel, halt or retry one run
#[utoipa::path(
    post, path = "/v1/runs/{id}/actions/{action}", security(("token" = ["operate"])), params(("id" = Name, Path), ("action" = Action, Path)),
    responses((status = 200, body = Acted)),
)]
async fn act(
    State(engine): Api,
    caller: Who,
    Route((id, action)): Route<(Name, Action)>,
) -> Reply<Acted> {
    Ok(Json(engine.act(&caller.tenant.run(id), action).await?))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Bulk {
    /// An empty one matches every run.
    #[serde(deserialize_with = "hibernal_engine::object")]
    pub filter: RunFilter,
    /// Only count the runs that it would apply to.
    #[serde(default)]
    pub dry_run: bool,
}

/// Wake, cancel, halt or retry all the runs that match a filter
#[utoipa::path(
    post, path = "/v1/actions/{action}", security(("token" = ["operate"])), params(("action" = Action, Path)), request_body = Bulk,
    responses((status = 200, body = Acted)),
)]
async fn act_on_all(
    State(engine): Api,
    caller: Who,
    Route(action): Route<Action>,
    Body(bulk): Body<Bulk>,
) -> Reply<Acted> {
    Ok(Json(
        engine
            .act_on_all(caller.tenant, &bulk.filter, action, bulk.dry_run)
            .await?,
    ))
}
