//! A request as it waits in the outbox, and a response as it waits in the inbox. Both are stored formats.

use serde::{Deserialize, Serialize};

use super::ErrorCode;
use crate::versioned::encode;

/// A body is stored in parts, so that a guest that reads a little at each wake loads a little.
pub const PART_BYTES: usize = 256 << 10;

pub type Headers = Vec<(String, Vec<u8>)>;

pub fn header_bytes(headers: &Headers) -> usize {
    headers
        .iter()
        .map(|(name, value)| name.len() + value.len() + 4)
        .sum()
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Headers,
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
    pub timeouts: Timeouts,
}

/// In nanoseconds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Timeouts {
    pub connect: Option<u64>,
    pub first_byte: Option<u64>,
    pub between_bytes: Option<u64>,
}

impl Request {
    /// Whether sending it twice has the effect of sending it once (RFC 9110, 9.2.2).
    pub fn is_idempotent(&self) -> bool {
        let has_key = |(name, value): &(String, Vec<u8>)| {
            name.eq_ignore_ascii_case("idempotency-key") && !value.trim_ascii().is_empty()
        };
        self.method
            .parse()
            .is_ok_and(|method: ::http::Method| method.is_idempotent())
            || self.headers.iter().any(has_key)
    }
}

pub struct Response {
    pub status: u16,
    pub headers: Headers,
    pub body: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Head {
    pub status: u16,
    pub headers: Headers,
    pub length: u64,
}

impl Response {
    /// The head or the error, then the body's parts.
    pub fn into_messages(outcome: Result<Self, ErrorCode>) -> Vec<Vec<u8>> {
        let (head, body) = match outcome {
            Ok(Self {
                status,
                headers,
                body,
            }) => (
                Ok(Head {
                    status,
                    headers,
                    length: body.len() as u64,
                }),
                body,
            ),
            Err(error) => (Err(error), Vec::new()),
        };
        [encode(&head)]
            .into_iter()
            .chain(body.chunks(PART_BYTES).map(<[u8]>::to_vec))
            .collect()
    }
}
