//! Headers.

use anyhow::Result;
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::{Borrow, Own};
use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use super::message::{Headers, header_bytes};
use super::types::HeaderError;
use crate::guest::Host;
use crate::limits::{self, HTTP_HEADER_BYTES};

/// These belong to the connection, which is the host's. `host` could name a site that was not granted.
const FORBIDDEN: [&str; 9] = [
    "connection",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
];

#[derive(Serialize, Deserialize)]
pub struct Fields {
    pub entries: Headers,
    mutable: bool,
}

type This = Borrow<Fields>;
type Answer<T> = Result<Result<T, HeaderError>>;

impl Host {
    pub(super) fn add_fields(&mut self, entries: Headers, mutable: bool) -> Result<Own<Fields>> {
        self.hold_headers(&entries)?;
        self.add(Fields { entries, mutable })
    }

    pub(super) fn hold_headers(&mut self, entries: &Headers) -> Result<()> {
        limits::check_bytes(
            header_bytes(entries),
            HTTP_HEADER_BYTES,
            "a set of HTTP headers",
        )?;
        Ok(self.hold(header_bytes(entries))?)
    }
}

pub fn link(types: &mut Interface<Host>) {
    types
        .func("[constructor]fields", |host: &mut Host| {
            host.add_fields(Vec::new(), true)
        })
        .func(
            "[static]fields.from-list",
            |host: &mut Host, entries: Headers| -> Answer<Own<Fields>> {
                match entries
                    .iter()
                    .try_for_each(|(name, value)| check(name, std::slice::from_ref(value)))
                {
                    Ok(()) => host.add_fields(entries, true).map(Ok),
                    Err(error) => Ok(Err(error)),
                }
            },
        )
        .func("[method]fields.clone", |host: &mut Host, this: This| {
            host.add_fields(host.get(this)?.entries.clone(), true)
        })
        .func("[method]fields.entries", |host: &mut Host, this: This| {
            Ok(host.get(this)?.entries.clone())
        })
        .func("[method]fields.get", values)
        .func(
            "[method]fields.has",
            |host: &mut Host, this: This, name: String| Ok(!values(host, this, name)?.is_empty()),
        )
        .func(
            "[method]fields.set",
            |host: &mut Host, this: This, name: String, values: Vec<Vec<u8>>| {
                change(host, this, &name, values, true)
            },
        )
        .func(
            "[method]fields.delete",
            |host: &mut Host, this: This, name: String| change(host, this, &name, Vec::new(), true),
        )
        .func(
            "[method]fields.append",
            |host: &mut Host, this: This, name: String, value: Vec<u8>| {
                change(host, this, &name, vec![value], false)
            },
        );
}

fn values(host: &mut Host, this: This, name: String) -> Result<Vec<Vec<u8>>> {
    let named = host
        .get(this)?
        .entries
        .iter()
        .filter(|(held, _)| held.eq_ignore_ascii_case(&name));
    Ok(named.map(|(_, value)| value.clone()).collect())
}

pub(super) fn check(name: &str, values: &[Vec<u8>]) -> Result<(), HeaderError> {
    let name: HeaderName = name.parse().map_err(|_| HeaderError::InvalidSyntax)?;
    if values
        .iter()
        .any(|value| HeaderValue::from_bytes(value).is_err())
    {
        return Err(HeaderError::InvalidSyntax);
    }
    if FORBIDDEN.contains(&name.as_str()) {
        Err(HeaderError::Forbidden)
    } else {
        Ok(())
    }
}

fn change(
    host: &mut Host,
    this: This,
    name: &str,
    values: Vec<Vec<u8>>,
    replace: bool,
) -> Answer<()> {
    let allowed = if host.get(this)?.mutable {
        check(name, &values)
    } else {
        Err(HeaderError::Immutable)
    };
    if allowed.is_ok() {
        limits::check_bytes(
            name.len() * values.len(),
            HTTP_HEADER_BYTES,
            "a set of HTTP headers",
        )?;
        let added: Headers = values
            .into_iter()
            .map(|value| (name.to_owned(), value))
            .collect();
        host.hold_headers(&added)?;
        let entries = &mut host.get_mut(this)?.entries;
        entries.retain(|(held, _)| !(replace && held.eq_ignore_ascii_case(name)));
        entries.extend(added);
        limits::check_bytes(
            header_bytes(entries),
            HTTP_HEADER_BYTES,
            "a set of HTTP headers",
        )?;
    }
    Ok(allowed)
}
