//! Reads the parts of a request, with errors that name the cause.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::header;
use axum::http::request::Parts;
use futures_util::StreamExt;
use hibernal_engine::{BodyShare, Call, Code, Error, Label, limits};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::problem::Problem;

/// A start may carry both an input and a payload.
const MAX_JSON_BODY_BYTES: usize = 2 * limits::JSON_BYTES + (1 << 20);
/// Read and dropped before a refusal, since a client that is cut off while it sends never sees why.
const MAX_EXCESS_BYTES: usize = 32 << 20;
const MAX_WAIT_SECONDS: u64 = 300;

/// The whole request.
pub async fn read_call(request: Request, limit: usize) -> Result<Call, Error> {
    let (parts, body) = request.into_parts();
    let declared = parts
        .headers
        .get(header::CONTENT_LENGTH)
        .and_then(|value| value.to_str().ok()?.parse().ok())
        .unwrap_or(0);
    let share = parts.extensions.get::<Arc<BodyShare>>();
    let most_read = limit + MAX_EXCESS_BYTES;
    if declared > most_read || parts.headers.contains_key(header::EXPECT) {
        limits::check_bytes(declared, limit, "the body")?;
    }
    let (mut chunks, mut body, mut length) = (body.into_data_stream(), Vec::new(), 0);
    while length <= most_read
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|cause| {
            Code::InvalidInput.error(format!("the body was cut short: {cause}"))
        })?;
        length += chunk.len();
        if length <= limit {
            share.map(|share| share.take(chunk.len())).transpose()?;
            body.extend_from_slice(&chunk);
        }
    }
    limits::check_bytes(length, limit, "the body")?;
    Ok(Call {
        method: parts.method,
        query: parts.uri.query().unwrap_or_default().to_owned(),
        headers: parts.headers,
        body,
    })
}

/// A JSON body, whatever its `Content-Type` says.
pub struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        Ok(Self(hibernal_engine::read_json(
            &read_call(request, MAX_JSON_BODY_BYTES).await?.body,
            "the body",
        )?))
    }
}

pub struct Route<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Route<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match Path::from_request_parts(parts, state).await {
            Ok(Path(value)) => Ok(Self(value)),
            Err(rejection) => Err(Code::InvalidInput.error(rejection.body_text()).into()),
        }
    }
}

/// The query's parameters, but for those of paging.
pub struct Query<T>(pub T);

pub fn parse_query<T: DeserializeOwned>(parts: &Parts, paging: bool) -> Result<T, Problem> {
    let pairs = parts.uri.query().unwrap_or_default().split('&');
    let wanted =
        pairs.filter(|pair| matches!(pair.split('=').next(), Some("cursor" | "limit")) == paging);
    serde_urlencoded::from_str(&wanted.collect::<Vec<_>>().join("&")).map_err(|cause| {
        Code::InvalidInput
            .error(format!("the query is not valid: {cause}"))
            .into()
    })
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parse_query(parts, false).map(Self)
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LongPoll {
    /// Hold the answer for up to this many seconds, until the run has ended or replied.
    #[param(maximum = 300)]
    wait: Option<u64>,
}

impl LongPoll {
    pub fn wait(&self) -> Result<Option<Duration>, Error> {
        match self.wait {
            Some(seconds) if seconds > MAX_WAIT_SECONDS => {
                Err(Code::InvalidInput
                    .error(format!("`wait` is at most {MAX_WAIT_SECONDS} seconds")))
            }
            seconds => Ok(seconds.map(Duration::from_secs)),
        }
    }
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header, names("Idempotency-Key"))]
pub struct IdempotencyKey(
    /// The same request with the same key, within a day, is not carried out again.
    #[param(value_type = Option<String>, nullable = false, max_length = 512, pattern = "^[!-~]+$")]
    pub Option<Label>,
);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let key = parts
            .headers
            .get("idempotency-key")
            .map(|value| String::from_utf8_lossy(value.as_bytes()).parse());
        Ok(Self(key.transpose().map_err(|cause: Error| {
            Code::InvalidInput.error(format!("Idempotency-Key: {cause}"))
        })?))
    }
}
