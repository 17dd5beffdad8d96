//! What stands in for time and for other people's servers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::{Value, json};

use super::expect::fits;
use crate::file::tree::Fields;
use crate::guest::Mail;
use crate::guest::http::{ErrorCode, Request, Response};
use crate::node::{Observer, Outside};
use crate::{Clock, Code, Json, Label, Result, Time};

/// Monday 2030-01-07T09:00:00Z.
const START: i64 = 1_894_006_800_000_000;

pub struct JumpingClock(AtomicI64);

impl Default for JumpingClock {
    fn default() -> Self {
        Self(START.into())
    }
}

impl JumpingClock {
    pub fn set(&self, time: Time) {
        self.0.store(time.0, Ordering::Relaxed);
    }
}

impl Clock for JumpingClock {
    fn now(&self) -> Time {
        Time(self.0.load(Ordering::Relaxed))
    }
}

pub struct World {
    clock: Arc<JumpingClock>,
    observer: Arc<Observer>,
    /// Each with how many more requests it answers.
    replies: Vec<(Fields, i64)>,
    mail_fails: bool,
    pub requests: Vec<(Time, Value)>,
    pub mail: Vec<(Time, Value)>,
    pub last_message_id: Option<Label>,
    /// The first request that no reply fits.
    pub unanswered: Option<String>,
}

impl World {
    pub fn new(scenario: &Fields, clock: Arc<JumpingClock>, observer: Arc<Observer>) -> Self {
        let reply = |it: Fields| (it.clone(), it.whole("times").unwrap_or(i64::MAX));
        Self {
            replies: scenario
                .list("http")
                .into_iter()
                .map(Fields)
                .map(reply)
                .collect(),
            mail_fails: scenario.flag("mail_fails"),
            requests: Vec::new(),
            mail: Vec::new(),
            last_message_id: None,
            unanswered: None,
            clock,
            observer,
        }
    }
}

impl Outside for World {
    fn request(
        &mut self,
        Request {
            method,
            url,
            headers,
            body,
            ..
        }: Request,
    ) -> Result<Response, ErrorCode> {
        let headers: BTreeMap<_, _> = headers
            .iter()
            .map(|(name, value)| (name.to_lowercase(), String::from_utf8_lossy(value)))
            .collect();
        let (json, body) = (
            serde_json::from_slice::<Value>(&body).ok(),
            String::from_utf8_lossy(&body),
        );
        let seen =
            json!({ "method": method, "url": url, "headers": headers, "json": json, "body": body });
        self.requests.push((self.clock.now(), seen));
        let answers = |(reply, left): &&mut (Fields, i64)| {
            *left > 0
                && reply
                    .text("method")
                    .is_none_or(|it| it.eq_ignore_ascii_case(&method))
                && reply.text("url").is_none_or(|pattern| fits(&pattern, &url))
        };
        let Some((reply, left)) = self.replies.iter_mut().find(answers) else {
            self.unanswered.get_or_insert(format!("{method} {url}"));
            return Err(ErrorCode::ConnectionRefused);
        };
        *left -= 1;
        let given = reply.pairs("headers").into_iter();
        let mut headers: Vec<_> = given
            .map(|(name, value)| (name.to_lowercase(), value.to_string().into_bytes()))
            .collect();
        let mut body = reply.string("body");
        if reply.has("json") {
            body = Json::of(&reply.data("json")).as_str().to_owned();
            if !headers.iter().any(|(name, _)| name == "content-type") {
                headers.push(("content-type".into(), b"application/json".into()));
            }
        }
        match reply.text("error").as_deref() {
            Some("timeout") => Err(ErrorCode::HttpResponseTimeout),
            Some(_) => Err(ErrorCode::ConnectionRefused),
            None => Ok(Response {
                status: reply.whole("status").unwrap_or(200) as u16,
                headers,
                body: body.into(),
            }),
        }
    }

    fn mail(&mut self, mail: &Mail) -> Result<()> {
        if self.mail_fails {
            return Err(
                Code::MailFailed.error("the mail was not sent: the scenario refuses all mail")
            );
        }
        let seen = self.observer.seen();
        let draft = seen
            .mail
            .iter()
            .rev()
            .find(|(id, _)| id == mail.message_id.as_str());
        let sent = draft.map(|(_, it)| json!({ "to": mail.to, "subject": it.subject, "text": it.text, "html": it.html }));
        self.mail.extend(sent.map(|sent| (self.clock.now(), sent)));
        self.last_message_id = Some(mail.message_id.clone());
        Ok(())
    }
}
