//! Reading a response from the inbox. A body is only a place there, so one that is half read
//! adds nothing to a snapshot.

use anyhow::{Result, bail};
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::{Borrow, Own};
use serde::{Deserialize, Serialize};

use super::message::{Head, Headers, PART_BYTES};
use super::{ErrorCode, Fields};
use crate::guest::Host;
use crate::guest::condition::{Condition, What};
use crate::guest::wasi::poll::{Pollable, always_ready};
use crate::guest::wasi::streams::InputStream;
use crate::versioned::decode;

#[derive(Serialize, Deserialize)]
pub struct FutureResponse {
    pub exchange: u32,
    taken: bool,
}

impl FutureResponse {
    pub(super) fn new(exchange: u32) -> Self {
        Self {
            exchange,
            taken: false,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct IncomingResponse {
    status: u16,
    headers: Headers,
    pub body: StoredBody,
    consumed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct IncomingBody {
    pub body: StoredBody,
    streamed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct FutureTrailers {
    taken: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct StoredBody {
    pub exchange: u32,
    pub(super) first_part: i64,
    pub length: u64,
}

/// None while it is pending, and an error once it has been taken.
type Once<T> = Option<Result<Result<T, ErrorCode>, ()>>;

/// Sets the flag, and says whether this was the first time.
fn first_time(flag: &mut bool) -> Result<(), ()> {
    if std::mem::replace(flag, true) {
        Err(())
    } else {
        Ok(())
    }
}

pub fn link(types: &mut Interface<Host>) {
    type Response = Borrow<IncomingResponse>;
    types
        .func(
            "[method]future-incoming-response.subscribe",
            |host: &mut Host, this: Borrow<FutureResponse>| {
                host.add(Pollable(Some(host.get(this)?.exchange)))
            },
        )
        .func("[method]future-incoming-response.get", take_response)
        .func(
            "[method]incoming-response.status",
            |host: &mut Host, this: Response| Ok(host.get(this)?.status),
        )
        .func(
            "[method]incoming-response.headers",
            |host: &mut Host, this: Response| {
                host.add_fields(host.get(this)?.headers.clone(), false)
            },
        )
        .func(
            "[method]incoming-response.consume",
            |host: &mut Host, this: Response| {
                let IncomingResponse { body, consumed, .. } = host.get_mut(this)?;
                let body = first_time(consumed).map(|()| IncomingBody {
                    body: *body,
                    streamed: false,
                });
                body.map_or(Ok(Err(())), |body| host.add(body).map(Ok))
            },
        )
        .func(
            "[method]incoming-body.stream",
            |host: &mut Host, this: Borrow<IncomingBody>| {
                let IncomingBody { body, streamed } = host.get_mut(this)?;
                let stream = first_time(streamed).map(|()| InputStream::Response {
                    body: *body,
                    position: 0,
                });
                stream.map_or(Ok(Err(())), |stream| host.add(stream).map(Ok))
            },
        )
        .func(
            "[static]incoming-body.finish",
            |host: &mut Host, this: Own<IncomingBody>| {
                host.discard(this)?;
                host.add(FutureTrailers { taken: false })
            },
        )
        .func(
            "[method]future-trailers.subscribe",
            always_ready::<FutureTrailers>,
        )
        .func(
            "[method]future-trailers.get",
            |host: &mut Host, this: Borrow<FutureTrailers>| {
                let trailers: Once<Option<Own<Fields>>> =
                    Some(first_time(&mut host.get_mut(this)?.taken).map(|()| Ok(None)));
                Ok(trailers)
            },
        );
}

fn take_response(
    host: &mut Host,
    this: Borrow<FutureResponse>,
) -> Result<Once<Own<IncomingResponse>>> {
    let exchange = host.get(this)?.exchange;
    let topic = host.topic(exchange)?;
    let head = match host.context.stored.arrival(&topic, 0)? {
        Some(arrival) => {
            let head: Result<Head, ErrorCode> =
                decode(host.context.stored.message(&topic, arrival.message)?)?;
            head.map(|head| (head, arrival.message + 1))
        }
        None if host.get::<Condition>(exchange)?.ended.is_some() => Err(ErrorCode::InternalError(
            Some("the request was not sent: its body was left incomplete".into()),
        )),
        None => return Ok(None),
    };
    if first_time(&mut host.get_mut(this)?.taken).is_err() {
        return Ok(Some(Err(())));
    }
    let response = match head {
        Ok((
            Head {
                status,
                headers,
                length,
            },
            first_part,
        )) => {
            let body = StoredBody {
                exchange,
                first_part,
                length,
            };
            Ok(host.add(IncomingResponse {
                status,
                headers,
                body,
                consumed: false,
            })?)
        }
        Err(error) => {
            // Standard clients show no more than "network error".
            host.print(
                crate::Stream::Warn,
                format!("a request failed: {error:?}").as_bytes(),
            )?;
            Err(error)
        }
    };
    Ok(Some(Ok(response)))
}

impl Host {
    pub(super) fn topic(&self, exchange: u32) -> Result<String> {
        match &self.get::<Condition>(exchange)?.what {
            What::Response { topic, .. } => Ok(topic.clone()),
            _ => bail!("a response has lost its request"),
        }
    }

    /// Reads no further than the end of one stored part.
    pub(in crate::guest::wasi) fn read_body(
        &mut self,
        body: &StoredBody,
        position: u64,
        length: usize,
    ) -> Result<Vec<u8>> {
        if position >= body.length {
            return Ok(Vec::new());
        }
        let (topic, position) = (self.topic(body.exchange)?, position as usize);
        let part = self
            .context
            .stored
            .message(&topic, body.first_part + (position / PART_BYTES) as i64)?;
        let rest = part.get(position % PART_BYTES..).unwrap_or_default();
        Ok(rest[..length.min(rest.len())].to_vec())
    }
}
