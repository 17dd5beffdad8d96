use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use hibernal_engine::{Engine, Name};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::broadcast::error::RecvError;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::Query;
use super::{Api, Who};

pub fn routes() -> OpenApiRouter<Arc<Engine>> {
    OpenApiRouter::new().routes(routes!(updates))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Only {
    /// Only this run's.
    run: Option<Name>,
}

/// Follow runs as they change, as server-sent events
///
/// `ready` comes first. Each `run` event has an `id` and a `status`. `missed` means that the
/// reader fell behind, and should list the runs again.
#[utoipa::path(get, path = "/v1/updates", security(("token" = ["read"])), params(Only), responses((status = 200, content_type = "text/event-stream", body = String)))]
async fn updates(State(engine): Api, caller: Who, Query(only): Query<Only>) -> impl IntoResponse {
    let tenant = caller.tenant;
    let changes = stream::unfold(
        (engine.watch(), only.run),
        move |(mut changes, only)| async move {
            let event = loop {
                match changes.recv().await {
                    Ok(change)
                        if change.run.tenant == tenant
                            && only.as_ref().is_none_or(|id| *id == change.run.id) =>
                    {
                        break Event::default().event("run").data(
                            json!({ "id": change.run.id, "status": change.status }).to_string(),
                        );
                    }
                    Ok(_) => {}
                    Err(RecvError::Lagged(count)) => {
                        break Event::default().event("missed").data(count.to_string());
                    }
                    Err(RecvError::Closed) => return None,
                }
            };
            Some((event, (changes, only)))
        },
    );
    let ready = stream::iter([Event::default().event("ready").data("{}")]);
    let changes = changes.take_until(engine.until_revoked(caller.0));
    Sse::new(ready.chain(changes).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default())
}
