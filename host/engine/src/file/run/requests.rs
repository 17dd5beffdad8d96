//! The steps that go through the outbox: `http` and `mail`.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hibernal_snapshot::abi::Own;
use serde::Serialize;
use url::Url;

use super::Slice;
use super::stop::{Flow, Stop};
use crate::file::tree::{Arg, Fields, Step};
use crate::guest::Condition;
use crate::guest::http::{ErrorCode, Request, Response, Timeouts};
use crate::guest::workflow::{Draft, mail, run};
use crate::template::{Budget, Value, to_json};
use crate::{Call, Code, Json, Result};

#[derive(Serialize)]
struct Output {
    status: u16,
    headers: BTreeMap<String, String>,
    body: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    body_base64: Option<String>,
}

pub fn http_url(text: &str) -> Result<Url> {
    // The text is not shown, since it may hold a credential.
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        Code::InvalidInput.error("this is not a URL; write one such as https://example.com/path")
    })
}

/// Each name with each of its values.
fn pairs(it: &Fields, key: &str) -> Vec<(String, String)> {
    let map = Fields(it.data(key));
    let names = it.pairs(key).into_iter().map(|(name, _)| name);
    names
        .flat_map(|name| {
            map.texts(&name)
                .into_iter()
                .map(move |value| (name.clone(), value))
        })
        .collect()
}

impl Slice<'_> {
    /// The note lists the statuses that are accepted.
    pub(super) fn send_request(&mut self, arg: &Arg) -> Flow<(Own<Condition>, String)> {
        let (mut budget, mut fields) = (Budget::for_step(), Vec::new());
        for (key, arg) in arg.entries() {
            self.hides_secrets = key == "headers";
            let value = self.value_within(arg, &mut budget);
            self.hides_secrets = false;
            fields.push((key, value?));
        }
        let it = Fields(Value::from_pairs(fields));
        // Bounds all that is copied below.
        to_json(&it.0).map_err(Stop::at(arg.at))?;
        let (mut url, query) = (http_url(&it.string("url"))?, pairs(&it, "query"));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let (media_type, body) = if it.has("json") {
            (
                Some("application/json"),
                to_json(&it.data("json")).map_err(Stop::invalid)?,
            )
        } else if it.has("form") {
            let mut form = url::form_urlencoded::Serializer::new(String::new());
            (
                Some("application/x-www-form-urlencoded"),
                form.extend_pairs(pairs(&it, "form")).finish(),
            )
        } else {
            (
                it.has("body").then_some("text/plain; charset=utf-8"),
                it.string("body"),
            )
        };
        let given = it.pairs("headers").into_iter();
        let mut headers: Vec<_> = given
            .map(|(name, value)| (name, value.to_string().into_bytes()))
            .collect();
        let key = it
            .text("idempotency_key")
            .map(|name| run::idempotency_key(self.host, name))
            .transpose()?;
        for (name, value) in [
            ("content-type", media_type),
            ("idempotency-key", key.as_deref()),
        ] {
            if !headers
                .iter()
                .any(|(given, _)| given.eq_ignore_ascii_case(name))
            {
                headers.extend(value.map(|value| (name.to_owned(), value.into())));
            }
        }
        let silence = it
            .text("response_timeout")
            .map(|text| hibernal_when::duration(&text));
        let silence = silence.transpose().map_err(crate::Error::from)?;
        let silence =
            silence.map(|length| length.num_nanoseconds().unwrap_or(i64::MAX).cast_unsigned());
        let request = Request {
            method: it
                .text("method")
                .unwrap_or_else(|| if media_type.is_some() { "POST" } else { "GET" }.into()),
            url: url.to_string(),
            headers,
            body: body.into(),
            timeouts: Timeouts {
                connect: None,
                first_byte: silence,
                between_bytes: silence,
            },
        };
        Ok((
            self.host.send_whole(&url, request)?,
            it.texts("accept_status").join(" "),
        ))
    }

    pub(super) fn take_response(&mut self, step: &Step, exchange: u32, accepted: &str) -> Flow<()> {
        let Response {
            status,
            headers,
            body,
        } = self.host.whole_response(exchange)?.map_err(unanswered)?;
        if !(200..300).contains(&status) && !accepted.split(' ').any(|it| it == status.to_string())
        {
            let start = String::from_utf8_lossy(&body[..body.len().min(500)]);
            let message = format!("the response has status {status}: {}", start.trim());
            let retryable = matches!(status, 408 | 425 | 429 | 500..);
            return Err(Stop::failed(
                format!("http-{status}"),
                message.trim_end_matches([':', ' ']).into(),
                retryable,
            ));
        }
        if !self.is_read(step) {
            return Ok(());
        }
        let mut joined = BTreeMap::<_, String>::new();
        for (name, value) in &headers {
            let value = String::from_utf8_lossy(value);
            (joined
                .entry(name.to_lowercase())
                .and_modify(|all| *all = format!("{all}, {value}")))
            .or_insert_with(|| value.into_owned());
        }
        let media_type = joined
            .get("content-type")
            .and_then(|it| Some((http::header::CONTENT_TYPE, it.parse().ok()?)));
        let call = Call {
            method: http::Method::GET,
            query: String::new(),
            headers: media_type.into_iter().collect(),
            body,
        };
        let body = call.body_json()?;
        self.output(
            step,
            &Output {
                status,
                headers: joined,
                body_base64: body.is_none().then(|| BASE64_STANDARD.encode(&call.body)),
                body: body.unwrap_or_else(Json::null),
            },
        )
    }

    /// The note is the message's id.
    pub(super) fn send_mail(&mut self, arg: &Arg) -> Flow<(Own<Condition>, String)> {
        let it = self.fields(arg)?;
        // Bounds all that is copied below.
        to_json(&it.0).map_err(Stop::at(arg.at))?;
        let attachment = |it: Fields| {
            let content = match it.text("base64") {
                Some(text) => (BASE64_STANDARD.decode(String::from_iter(text.split_whitespace())))
                    .map_err(|cause| {
                        Stop::invalid(format!("an attachment is not base64: {cause}"))
                    })?,
                None => it.string("text").into_bytes(),
            };
            let media_type = it
                .text("type")
                .unwrap_or_else(|| "text/plain; charset=utf-8".into());
            Ok((it.string("name"), media_type, content.into()))
        };
        let draft = self.host.add(Draft {
            subject: it.string("subject"),
            sender: it.text("from"),
            to: it.texts("to"),
            cc: it.texts("cc"),
            bcc: it.texts("bcc"),
            reply_to: it.texts("reply_to"),
            text: it.text("text"),
            html: it.text("html"),
            attachments: it
                .list("attachments")
                .into_iter()
                .map(Fields)
                .map(attachment)
                .collect::<Flow<_>>()?,
        })?;
        let sent = mail::send(self.host, hibernal_snapshot::abi::Borrow::new(draft.0));
        self.host.discard(draft)?;
        let (message_id, taken) = sent?;
        Ok((taken, message_id))
    }
}

fn unanswered(error: ErrorCode) -> Stop {
    let retryable = match &error {
        // It may have been acted on.
        ErrorCode::InternalError(Some(why)) => !why.starts_with("outcome unknown"),
        ErrorCode::HttpRequestDenied
        | ErrorCode::DestinationIpProhibited
        | ErrorCode::HttpResponseBodySize(_) => false,
        _ => true,
    };
    let why = match error {
        ErrorCode::InternalError(Some(why)) => why,
        other => format!("{other:?}"),
    };
    Stop::failed(
        "http-failed",
        format!("the request got no response: {why}"),
        retryable,
    )
}
