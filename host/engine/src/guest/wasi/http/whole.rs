//! A request and its response in one piece each, for a workflow file.

use anyhow::{Context, Result, ensure};
use hibernal_snapshot::abi::Own;
use url::Url;

use super::message::Head;
use super::{ErrorCode, Request, Response, StoredBody, fields};
use crate::grants::Need;
use crate::guest::{Condition, Host, Outbound, What};
use crate::{Code, versioned};

impl Host {
    /// Gives the condition that the response meets.
    pub fn send_whole(&mut self, url: &Url, mut request: Request) -> Result<Own<Condition>> {
        let site = &url[url::Position::BeforeHost..url::Position::AfterPort];
        self.require(Need::Http(url))?;
        // The client writes the true length.
        request
            .headers
            .retain(|(name, _)| !name.eq_ignore_ascii_case("content-length"));
        for (name, value) in &request.headers {
            fields::check(name, std::slice::from_ref(value)).map_err(|_| {
                Code::InvalidInput.error(format!(
                    "the header {name:.80} is the host's own, or its value is not one line"
                ))
            })?;
        }
        self.hold_headers(&request.headers)?;
        self.hold(request.body.len())?;
        let topic = self.outbox_topic()?;
        let encoded = versioned::encode(&Outbound::Http(request));
        self.effects.requests.push((topic.clone(), encoded));
        self.begin(What::Response {
            topic,
            host: site.to_owned(),
            sent: true,
        })
    }

    /// Once its condition has been met.
    pub fn whole_response(&mut self, exchange: u32) -> Result<Result<Response, ErrorCode>> {
        let (topic, stored) = (self.topic(exchange)?, &mut self.context.stored);
        let first = stored
            .arrival(&topic, 0)?
            .context("a response is missing")?
            .message;
        let Head {
            status,
            headers,
            length,
        } = match versioned::decode(stored.message(&topic, first)?)? {
            Ok(head) => head,
            Err(error) => return Ok(Err(error)),
        };
        let (stored, mut body) = (
            StoredBody {
                exchange,
                first_part: first + 1,
                length,
            },
            Vec::new(),
        );
        while (body.len() as u64) < length {
            let part = self.read_body(&stored, body.len() as u64, usize::MAX)?;
            ensure!(!part.is_empty(), "a part of a response is missing");
            body.extend(part);
        }
        Ok(Ok(Response {
            status,
            headers,
            body,
        }))
    }
}
