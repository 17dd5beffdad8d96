//! A request's body, and its way to the outbox.

use anyhow::Result;
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::{Borrow, Own};
use serde::{Deserialize, Serialize};

use super::{ErrorCode, Fields, FutureResponse, OutgoingRequest, Request, Timeouts};
use crate::grants::Need;
use crate::guest::condition::{Condition, Ended, What};
use crate::guest::wasi::streams::OutputStream;
use crate::guest::{Host, Outbound};
use crate::limits::HTTP_BODY_BYTES;
use crate::versioned;

#[derive(Serialize, Deserialize)]
pub struct OutgoingBody {
    pub content: u32,
    streamed: bool,
}

/// What a request, its body and the body's stream share. No guest holds it.
#[derive(Serialize, Deserialize)]
pub struct RequestContent {
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    declared_length: Option<u64>,
    /// Whether the body turned out whole, once that is known.
    whole: Option<bool>,
    /// The condition that awaits the response, once the request has been handled.
    exchange: Option<u32>,
    /// From then until the body is known to be whole.
    request: Option<Request>,
}

impl RequestContent {
    fn new(request: &OutgoingRequest) -> Self {
        let declared = request
            .headers
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case("content-length"));
        Self {
            bytes: Vec::new(),
            declared_length: declared
                .and_then(|(_, value)| str::from_utf8(value).ok()?.trim().parse().ok()),
            whole: None,
            exchange: None,
            request: None,
        }
    }

    pub fn exchange(&self) -> Option<u32> {
        self.exchange
    }
}

type Answer<T> = Result<Result<T, ErrorCode>>;

pub fn link(types: &mut Interface<Host>) {
    types
        .func(
            "[method]outgoing-request.body",
            |host: &mut Host, this: Borrow<OutgoingRequest>| {
                if host.get(this)?.content.is_some() {
                    return Ok(Err(()));
                }
                let content = content_of(host, this.0)?;
                host.add(OutgoingBody {
                    content,
                    streamed: false,
                })
                .map(Ok)
            },
        )
        .func(
            "[method]outgoing-body.write",
            |host: &mut Host, this: Borrow<OutgoingBody>| {
                let body = host.get_mut(this)?;
                let content = body.content;
                match std::mem::replace(&mut body.streamed, true) {
                    true => Ok(Err(())),
                    false => host.add(OutputStream::Request { content }).map(Ok),
                }
            },
        )
        .func("[static]outgoing-body.finish", finish);
}

/// The request holds what this makes.
fn content_of(host: &mut Host, request: u32) -> Result<u32> {
    let content = host.add(RequestContent::new(host.get(request)?))?.0;
    host.get_mut::<OutgoingRequest>(request)?.content = Some(content);
    Ok(content)
}

fn finish(host: &mut Host, this: Own<OutgoingBody>, trailers: Option<Own<Fields>>) -> Answer<()> {
    let mut finished = Ok(());
    if let Some(trailers) = trailers {
        if !host.get(&trailers)?.entries.is_empty() {
            finished = Err(ErrorCode::InternalError(Some(
                "trailers cannot be sent".into(),
            )));
        }
        host.discard(trailers)?;
    }
    let content = host.get(&this)?.content;
    let ended = host.end_body(content, finished.is_ok())?;
    host.discard(this)?;
    Ok(finished.and(ended))
}

pub fn handle(
    host: &mut Host,
    request: Own<OutgoingRequest>,
    options: Option<Own<Timeouts>>,
) -> Answer<Own<FutureResponse>> {
    let mut timeouts = Timeouts::default();
    if let Some(options) = options {
        timeouts = *host.get(&options)?;
        host.discard(options)?;
    }
    let future = start_exchange(host, &request, timeouts);
    host.discard(request)?;
    future
}

fn start_exchange(
    host: &mut Host,
    handle: &Own<OutgoingRequest>,
    timeouts: Timeouts,
) -> Answer<Own<FutureResponse>> {
    let outgoing = host.get(handle)?;
    let Some(url) = outgoing.url() else {
        return Ok(Err(ErrorCode::HttpRequestUriInvalid));
    };
    let site = &url[url::Position::BeforeHost..url::Position::AfterPort];
    if outgoing.method.as_str().eq_ignore_ascii_case("CONNECT") {
        return Ok(Err(ErrorCode::HttpRequestMethodInvalid));
    }
    if host.require(Need::Http(&url)).is_err() {
        return Ok(Err(ErrorCode::HttpRequestDenied));
    }
    let outgoing = host.get(handle)?;
    // The client writes the true length.
    let headers = outgoing
        .headers
        .iter()
        .filter(|(name, _)| !name.eq_ignore_ascii_case("content-length"));
    let request = Request {
        method: outgoing.method.as_str().to_owned(),
        url: url.to_string(),
        headers: headers.cloned().collect(),
        body: Vec::new(),
        timeouts,
    };
    let content = match outgoing.content {
        Some(content) => content,
        None => {
            let content = content_of(host, handle.0)?;
            if let Err(error) = host.end_body(content, true)? {
                return Ok(Err(error));
            }
            content
        }
    };
    let response = What::Response {
        topic: host.outbox_topic()?,
        host: site.to_owned(),
        sent: false,
    };
    // The content holds the exchange.
    let exchange = host.add(host.condition(response, host.now()))?.0;
    let held: &mut RequestContent = host.get_mut(content)?;
    (held.exchange, held.request) = (Some(exchange), Some(request));
    host.send_if_ready(content)?;
    host.add(FutureResponse::new(exchange)).map(Ok)
}

impl Host {
    pub(in crate::guest::wasi) fn write_body(&mut self, content: u32, bytes: &[u8]) -> Answer<()> {
        let held: &RequestContent = self.get(content)?;
        let length = (held.bytes.len() + bytes.len()) as u64;
        if held.whole.is_some()
            || length
                > held
                    .declared_length
                    .unwrap_or(u64::MAX)
                    .min(HTTP_BODY_BYTES as u64)
        {
            self.end_body(content, false)?.ok();
            return Ok(Err(ErrorCode::HttpRequestBodySize(Some(length))));
        }
        self.hold(bytes.len())?;
        self.get_mut::<RequestContent>(content)?
            .bytes
            .extend_from_slice(bytes);
        Ok(Ok(()))
    }

    /// A body that is dropped and not finished is incomplete, and its request is never sent.
    pub(in crate::guest) fn body_dropped(&mut self, body: &OutgoingBody) -> Result<()> {
        self.end_body(body.content, false).map(drop)
    }

    /// The first call decides.
    fn end_body(&mut self, content: u32, finished: bool) -> Answer<()> {
        let held: &mut RequestContent = self.get_mut(content)?;
        let length = held.bytes.len() as u64;
        let whole = *held
            .whole
            .get_or_insert(finished && held.declared_length.is_none_or(|n| n == length));
        self.send_if_ready(content)?;
        Ok(if whole {
            Ok(())
        } else {
            Err(ErrorCode::HttpRequestBodySize(Some(length)))
        })
    }

    fn send_if_ready(&mut self, content: u32) -> Result<()> {
        let held: &mut RequestContent = self.get_mut(content)?;
        let (Some(whole), Some(exchange)) = (held.whole, held.exchange) else {
            return Ok(());
        };
        let Some(mut request) = held.request.take() else {
            return Ok(());
        };
        request.body = std::mem::take(&mut held.bytes);
        let now = self.now();
        let condition: &mut Condition = self.get_mut(exchange)?;
        match &mut condition.what {
            What::Response { topic, sent, .. } if whole => {
                *sent = true;
                let topic = topic.clone();
                self.effects
                    .requests
                    .push((topic, versioned::encode(&Outbound::Http(request))));
            }
            _ => condition.ended = Some(Ended::at(now)),
        }
        Ok(())
    }
}
