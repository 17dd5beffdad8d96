//! Building a request.

use anyhow::Result;
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::{Borrow, Own, Value};
use http::uri::{Authority, PathAndQuery};
use serde::{Deserialize, Serialize};
use url::Url;

use super::message::Headers;
use super::types::{Method, Scheme};
use super::{Fields, Timeouts};
use crate::guest::Host;

const MAX_TEXT_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub struct OutgoingRequest {
    pub method: Method,
    scheme: Option<Scheme>,
    authority: Option<String>,
    path: Option<String>,
    pub headers: Headers,
    /// Once the guest has asked for the body.
    pub content: Option<u32>,
}

impl OutgoingRequest {
    /// Parsed as the client will parse it, so that the grant is checked for the host that is reached.
    pub fn url(&self) -> Option<Url> {
        let scheme = match &self.scheme {
            Some(Scheme::Http) => "http",
            Some(Scheme::Https) | None => "https",
            Some(Scheme::Other(other)) => ["http", "https"]
                .into_iter()
                .find(|s| other.eq_ignore_ascii_case(s))?,
        };
        let path = self.path.as_deref().unwrap_or_default();
        let slash = if path.starts_with('/') { "" } else { "/" };
        format!("{scheme}://{}{slash}{path}", self.authority.as_ref()?)
            .parse()
            .ok()
    }
}

type This = Borrow<OutgoingRequest>;

pub fn link(types: &mut Interface<Host>) {
    types
        .func(
            "[constructor]outgoing-request",
            |host: &mut Host, fields: Own<Fields>| {
                let headers = std::mem::take(&mut host.get_mut(&fields)?.entries);
                host.discard(fields)?;
                host.add(OutgoingRequest {
                    method: Method::Get,
                    scheme: None,
                    authority: None,
                    path: None,
                    headers,
                    content: None,
                })
            },
        )
        .func(
            "[method]outgoing-request.headers",
            |host: &mut Host, this: This| host.add_fields(host.get(this)?.headers.clone(), false),
        )
        .func("[constructor]request-options", |host: &mut Host| {
            host.add(Timeouts::default())
        });

    property(
        types,
        [
            "[method]outgoing-request.method",
            "[method]outgoing-request.set-method",
        ],
        |request: &mut OutgoingRequest| &mut request.method,
        |method| valid::<http::Method>(Some(method.as_str())),
    );
    property(
        types,
        [
            "[method]outgoing-request.scheme",
            "[method]outgoing-request.set-scheme",
        ],
        |request: &mut OutgoingRequest| &mut request.scheme,
        |scheme| match scheme {
            Some(Scheme::Other(name)) => valid::<http::uri::Scheme>(Some(name)),
            _ => Some(0),
        },
    );
    property(
        types,
        [
            "[method]outgoing-request.authority",
            "[method]outgoing-request.set-authority",
        ],
        |request: &mut OutgoingRequest| &mut request.authority,
        |authority| valid::<Authority>(authority.as_deref()),
    );
    property(
        types,
        [
            "[method]outgoing-request.path-with-query",
            "[method]outgoing-request.set-path-with-query",
        ],
        |request: &mut OutgoingRequest| &mut request.path,
        |path| valid::<PathAndQuery>(path.as_deref().filter(|path| !path.is_empty())),
    );
    property(
        types,
        [
            "[method]request-options.connect-timeout",
            "[method]request-options.set-connect-timeout",
        ],
        |timeouts: &mut Timeouts| &mut timeouts.connect,
        |_| Some(0),
    );
    property(
        types,
        [
            "[method]request-options.first-byte-timeout",
            "[method]request-options.set-first-byte-timeout",
        ],
        |timeouts: &mut Timeouts| &mut timeouts.first_byte,
        |_| Some(0),
    );
    property(
        types,
        [
            "[method]request-options.between-bytes-timeout",
            "[method]request-options.set-between-bytes-timeout",
        ],
        |timeouts: &mut Timeouts| &mut timeouts.between_bytes,
        |_| Some(0),
    );
}

/// The text's size, if it is absent or reads as a `T`.
fn valid<T: std::str::FromStr>(text: Option<&str>) -> Option<usize> {
    text.map_or(Some(0), |text| {
        (text.len() <= MAX_TEXT_BYTES && text.parse::<T>().is_ok()).then_some(text.len())
    })
}

/// Links a getter and a setter. `size_if_valid` gives the bytes that a value would hold.
fn property<R: crate::guest::resources::Kept + 'static, V: Value + Clone + 'static>(
    types: &mut Interface<Host>,
    [getter, setter]: [&'static str; 2],
    field: fn(&mut R) -> &mut V,
    size_if_valid: fn(&V) -> Option<usize>,
) {
    types
        .func(getter, move |host: &mut Host, this: Borrow<R>| {
            Ok(field(host.get_mut(this)?).clone())
        })
        .func(
            setter,
            move |host: &mut Host, this: Borrow<R>, value: V| -> Result<Result<(), ()>> {
                let Some(bytes) = size_if_valid(&value) else {
                    return Ok(Err(()));
                };
                host.hold(bytes)?;
                *field(host.get_mut(this)?) = value;
                Ok(Ok(()))
            },
        );
}
