//! Links and webhooks: the routes whose URL is the credential.
//!
//! Opening a link only shows a page, so that a mail scanner or a preview decides nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, post};
use axum::{Json, Router};
use hibernal_engine::{
    Call, Callback, Code, Engine, Error, Link, LinkKind, Name, Page, Published, Started, limits,
};
use serde_json::{Value, json};

use super::extract::{Route, read_call};
use super::pages::{self, View};
use super::problem::Problem;
use super::{Api, Reply};

/// How long a caller waits for a run's reply, which is less than most proxies allow.
const REPLY_WITHIN: Duration = Duration::from_secs(55);

pub fn routes() -> Router<Arc<Engine>> {
    Router::new()
        .route("/r/{token}", any(link))
        .route("/hooks/{workflow}/{token}", post(webhook))
        .route("/receipts/{token}", post(receipt))
}

async fn webhook(
    State(engine): Api,
    Route((workflow, token)): Route<(Name, String)>,
    request: Request,
) -> Result<(StatusCode, Json<Started>), Problem> {
    let call = read_call(request, limits::CALL_BYTES).await?;
    Ok((
        StatusCode::ACCEPTED,
        Json(engine.call_webhook(workflow, &token, &call).await?),
    ))
}

async fn receipt(
    State(engine): Api,
    Route(token): Route<String>,
    request: Request,
) -> Reply<Published> {
    Ok(Json(
        engine
            .call_receipts(&token, &read_call(request, limits::CALL_BYTES).await?)
            .await?,
    ))
}

async fn link(State(engine): Api, Route(token): Route<String>, request: Request) -> Response {
    let accepts = request
        .headers()
        .get(header::ACCEPT)
        .and_then(|value| value.to_str().ok());
    let is_browser = accepts.is_some_and(|accepts| accepts.contains("text/html"));
    let visit = async {
        let call = read_call(request, limits::CALL_BYTES).await?;
        let link = engine.link(&token, &call).await?;
        Visit {
            call,
            engine: &engine,
            link: &link,
            is_browser,
        }
        .answer()
        .await
    };
    pages::guard(
        visit
            .await
            .unwrap_or_else(|error| refusal(error, is_browser)),
    )
}

fn refusal(error: Error, is_browser: bool) -> Response {
    let problem = Problem::from(error);
    if is_browser {
        (problem.status(), View::refusal(&problem)).into_response()
    } else {
        problem.into_response()
    }
}

struct Visit<'a> {
    engine: &'a Engine,
    link: &'a Link,
    call: Call,
    is_browser: bool,
}

impl Visit<'_> {
    async fn answer(&self) -> Result<Response, Error> {
        let is_opening = matches!(self.call.method, Method::GET | Method::HEAD);
        match &self.link.kind {
            LinkKind::Callback(callback) if self.call.method == callback.method.as_str() => {
                self.call_back(callback).await
            }
            LinkKind::Callback(callback)
                if is_opening && matches!(&*callback.method, "GET" | "POST") =>
            {
                Ok(View::confirm().into_response())
            }
            LinkKind::Callback(callback) => Ok(self.only(&callback.method)),
            LinkKind::Approval { page, approver } if is_opening => {
                Ok(View::approval(page, approver.as_deref()).into_response())
            }
            LinkKind::Form(page) if is_opening => {
                Ok(View::form(page, BTreeMap::new(), BTreeMap::new()).into_response())
            }
            _ if self.call.method != Method::POST => Ok(self.only("GET, POST")),
            LinkKind::Approval { approver, .. } => self.decide(approver.as_deref()).await,
            LinkKind::Form(page) => self.submit(page).await,
        }
    }

    fn only(&self, methods: &str) -> Response {
        let error = Code::MethodNotAllowed.error(format!("this link takes {methods}"));
        (
            [(header::ALLOW, methods.to_owned())],
            refusal(error, self.is_browser),
        )
            .into_response()
    }

    fn done(&self, title: &'static str, duplicate: bool) -> Response {
        if self.is_browser {
            View::done(title).into_response()
        } else {
            Json(json!({ "received": true, "duplicate": duplicate })).into_response()
        }
    }

    async fn call_back(&self, callback: &Callback) -> Result<Response, Error> {
        let sent = match self.engine.call_back(self.link, callback, &self.call).await {
            Err(error) if error.code == Code::Unauthorized && callback.asks_for_password() => {
                let challenge = [(
                    header::WWW_AUTHENTICATE,
                    r#"Basic realm="link", charset="UTF-8""#,
                )];
                return Ok((challenge, refusal(error, self.is_browser)).into_response());
            }
            sent => sent?,
        };
        let reply = match &sent.question {
            None => None,
            Some(question) => match self
                .engine
                .reply(&self.link.run, question, REPLY_WITHIN)
                .await
            {
                Ok(Some(reply)) => Some(reply),
                Err(error) if error.code != Code::RunEnded => return Err(error),
                // The call has reached the run, so it is no error, and must not be made again.
                _ => {
                    return Ok(
                        (StatusCode::ACCEPTED, self.done("Thank you", sent.duplicate))
                            .into_response(),
                    );
                }
            },
        };
        let mut response = match (reply, &callback.response) {
            (Some(reply), _) => Json(reply).into_response(),
            (None, Some((_, _, body))) => body.clone().into_response(),
            (None, None) => return Ok(self.done("Thank you", sent.duplicate)),
        };
        if let Some((status, headers, _)) = &callback.response {
            *response.status_mut() =
                StatusCode::from_u16(*status).expect("it was checked at the mint");
            let headers = headers
                .iter()
                .filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
            response
                .headers_mut()
                .extend(headers.collect::<axum::http::HeaderMap<HeaderValue>>());
        }
        Ok(pages::sandbox(response))
    }

    async fn decide(&self, approver: Option<&str>) -> Result<Response, Error> {
        let (approved, comment) = decision(&typed(&self.call)?)?;
        self.engine
            .decide(self.link, approver, approved, comment.as_deref())
            .await?;
        Ok(self.done(
            if approved {
                "You approved this"
            } else {
                "You denied this"
            },
            false,
        ))
    }

    async fn submit(&self, page: &Page) -> Result<Response, Error> {
        let typed = typed(&self.call)?;
        match page.read(&typed) {
            Ok(values) => self
                .engine
                .submit(self.link, &values)
                .await
                .map(|()| self.done("Thank you", false)),
            Err(problems) if self.is_browser => {
                Ok((StatusCode::BAD_REQUEST, View::form(page, typed, problems)).into_response())
            }
            Err(problems) => Err(form_refusal(problems)),
        }
    }
}

/// What was typed into a page, or sent as a JSON object.
pub fn typed(call: &Call) -> Result<BTreeMap<String, String>, Error> {
    let body = call.body_json()?.filter(|_| !call.body.is_empty());
    let fields: BTreeMap<String, Value> = hibernal_engine::read_json(
        body.as_ref().map_or("{}", |json| json.as_str()).as_bytes(),
        "the body",
    )?;
    let text = |(name, value)| match value {
        Value::Null => Ok((name, String::new())),
        Value::String(text) => Ok((name, text)),
        Value::Bool(_) | Value::Number(_) => Ok((name, value.to_string())),
        _ => Err(Code::InvalidInput.error(format!("the field {name:.80?} must have one value"))),
    };
    fields.into_iter().map(text).collect()
}

/// Whether it was approved, and the comment.
pub fn decision(typed: &BTreeMap<String, String>) -> Result<(bool, Option<String>), Error> {
    let approved = typed.get("approved").and_then(|text| text.parse().ok());
    let approved =
        approved.ok_or_else(|| Code::InvalidInput.error("`approved` must be true or false"))?;
    let comment = typed
        .get("comment")
        .map(|text| text.trim().replace("\r\n", "\n"))
        .filter(|text| !text.is_empty());
    Ok((approved, comment))
}

pub fn form_refusal(problems: BTreeMap<String, String>) -> Error {
    let problems: Vec<_> = problems
        .iter()
        .map(|(name, problem)| format!("{name}: {problem}"))
        .collect();
    Code::InvalidInput.error(problems.join(" "))
}
