use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use hibernal_engine::{
    Call, Code, Engine, Error, Event, Label, Name, Published, Receipt, limits, read_json,
};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Body, IdempotencyKey, read_call};
use super::{Api, Reply, Who};

pub fn routes() -> OpenApiRouter<Arc<Engine>> {
    OpenApiRouter::new()
        .routes(routes!(publish))
        .routes(routes!(report_receipt))
}

/// CloudEvents 1.0. Its `type` is the event's name and its `subject` the key. `source` and `id` tell a repeat.
#[derive(Deserialize, ToSchema)]
struct CloudEvent {
    #[schema(pattern = "^1\\.0$")]
    specversion: String,
    r#type: Name,
    source: Label,
    id: Label,
    subject: Option<Label>,
    #[schema(nullable = false)]
    data: Option<hibernal_engine::Json>,
    /// Refused: an event's data is JSON.
    #[schema(ignore)]
    data_base64: Option<serde::de::IgnoredAny>,
}

impl CloudEvent {
    /// In binary mode the attributes are percent-encoded headers, and the body is the data.
    fn from_headers(call: &Call) -> Result<Self, Error> {
        let optional = |name: &str| {
            let value = call.header(&format!("ce-{name}"))?;
            Some(
                percent_encoding::percent_decode_str(value)
                    .decode_utf8_lossy()
                    .into_owned(),
            )
        };
        let required = |name| {
            optional(name)
                .ok_or_else(|| Code::InvalidInput.error(format!("the header ce-{name} is missing")))
        };
        let data = call.body_json()?;
        Ok(Self {
            specversion: required("specversion")?,
            r#type: required("type")?.parse()?,
            source: required("source")?.parse()?,
            id: required("id")?.parse()?,
            subject: optional("subject")
                .map(|subject| subject.parse())
                .transpose()?,
            data_base64: data.is_none().then_some(serde::de::IgnoredAny),
            data,
        })
    }

    fn into_event(self) -> Result<Event, Error> {
        if self.specversion != "1.0" {
            return Err(Code::InvalidInput.error("only CloudEvents 1.0 is taken"));
        }
        if self.data_base64.is_some() {
            return Err(Code::InvalidInput.error("an event's data is JSON or text, not binary"));
        }
        // A source is a URI, which has no space.
        let pair = format!("{} {}", self.source, self.id);
        // Each fits a label, but the two together may not.
        let id = pair
            .parse()
            .or_else(|_| BASE64_STANDARD.encode(Sha256::digest(&pair)).parse())?;
        let data = self.data.unwrap_or_else(hibernal_engine::Json::null);
        Ok(Event {
            id: Some(id),
            ..Event::new(self.r#type, self.subject, data)
        })
    }
}

/// Publish an event, and learn what it did
///
/// A CloudEvent is taken too, in structured mode or in binary mode with `ce-` headers.
#[utoipa::path(
    post, path = "/v1/events", security(("token" = ["publish"])), params(IdempotencyKey),
    request_body(content((Event = "application/json"), (CloudEvent = "application/cloudevents+json"))),
    responses((status = 200, body = Published)),
)]
async fn publish(
    State(engine): Api,
    caller: Who,
    IdempotencyKey(key): IdempotencyKey,
    request: Request,
) -> Reply<Published> {
    let call = read_call(request, 2 * limits::EVENT_BYTES).await?;
    let event = match call.media_type().as_str() {
        "application/cloudevents+json" => {
            read_json::<CloudEvent>(&call.body, "the CloudEvent")?.into_event()?
        }
        "application/cloudevents-batch+json" => {
            return Err(Code::InvalidInput
                .error("send CloudEvents one at a time")
                .into());
        }
        _ if call.header("ce-specversion").is_some() => {
            CloudEvent::from_headers(&call)?.into_event()?
        }
        _ => read_json(&call.body, "the body")?,
    };
    Ok(Json(
        engine.publish(caller.tenant, event, key.as_ref()).await?,
    ))
}

/// Report what became of a message that a run sent
#[utoipa::path(post, path = "/v1/receipts", security(("token" = ["publish"])), params(IdempotencyKey), request_body = Receipt, responses((status = 200, body = Published)))]
async fn report_receipt(
    State(engine): Api,
    caller: Who,
    IdempotencyKey(key): IdempotencyKey,
    Body(receipt): Body<Receipt>,
) -> Reply<Published> {
    Ok(Json(
        engine.report(caller.tenant, receipt, key.as_ref()).await?,
    ))
}
