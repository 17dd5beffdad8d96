//! An HTTP request that came to a link or a webhook: who sent it, and how a run sees it.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use serde::Serialize;
use serde_json::Value;

use crate::link::Auth;
use crate::{Code, Error, Json, Label, Result, Time};

/// The reference libraries of Standard Webhooks allow the same.
const SIGNATURE_TOLERANCE: Duration = Duration::from_secs(5 * 60);

/// Credentials are no business of the run's, and would be stored with it.
const WITHHELD: [&str; 3] = ["authorization", "cookie", "proxy-authorization"];

pub struct Call {
    pub method: http::Method,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Serialize)]
struct Seen<'a> {
    method: &'a str,
    query: BTreeMap<String, Value>,
    headers: BTreeMap<&'a str, String>,
    body: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    body_base64: Option<String>,
}

impl Call {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// In lower case, without its parameters.
    pub fn media_type(&self) -> String {
        let full = self.header("content-type").unwrap_or_default();
        full.split(';')
            .next()
            .unwrap_or_default()
            .trim()
            .to_lowercase()
    }

    pub fn is_json(&self) -> bool {
        self.media_type() == "application/json" || self.media_type().ends_with("+json")
    }

    /// What tells a repeat of this call from a new one.
    pub(crate) fn identity(&self) -> Result<Option<Label>> {
        self.header("idempotency-key")
            .or(self.header("webhook-id"))
            .map(str::parse)
            .transpose()
    }

    /// The body as JSON: parsed if it says it is JSON or a form, and else as text. None if it is binary.
    pub fn body_json(&self) -> Result<Option<Json>> {
        Ok(Some(match str::from_utf8(&self.body) {
            Ok("") => Json::null(),
            Ok(text) if self.is_json() => Json::parse(text, "the body")?,
            Err(cause) if self.is_json() => {
                return Err(Code::InvalidInput.error(format!("the body is not JSON: {cause}")));
            }
            // curl labels whatever it is given as a form.
            Ok(text) if self.media_type() == "application/x-www-form-urlencoded" => {
                match text.starts_with(['{', '[']) {
                    true => Json::parse(text, "the body")?,
                    false => Json::of(&pairs(text)),
                }
            }
            Ok(text) => Json::of(&text),
            Err(_) => return Ok(None),
        }))
    }

    pub(crate) fn to_json(&self, auth: &Auth) -> Result<Json> {
        let mut headers = BTreeMap::<_, String>::new();
        for (name, value) in &self.headers {
            let is_credential =
                matches!(auth, Auth::Header { name: secret, .. } if name == secret.as_str());
            if !is_credential && !WITHHELD.contains(&name.as_str()) {
                let value = String::from_utf8_lossy(value.as_bytes());
                (headers
                    .entry(name.as_str())
                    .and_modify(|all| *all = format!("{all}, {value}")))
                .or_insert_with(|| value.into_owned());
            }
        }
        let body = self.body_json()?;
        Ok(Json::of(&Seen {
            method: self.method.as_str(),
            query: pairs(&self.query),
            headers,
            body_base64: body.is_none().then(|| BASE64_STANDARD.encode(&self.body)),
            body: body.unwrap_or_else(Json::null),
        }))
    }

    /// `secret` is the value of the one that `auth` names.
    pub(crate) fn authenticate(&self, auth: &Auth, secret: &str, now: Time) -> Result<()> {
        // Hashes compare in constant time.
        let same = |given: Option<&[u8]>, expected: &str| {
            given.map(blake3::hash) == Some(blake3::hash(expected.as_bytes()))
        };
        match auth {
            Auth::None => Ok(()),
            Auth::Basic { user, .. } => {
                let encoded = self
                    .header("authorization")
                    .and_then(|value| value.split_once(' '));
                let encoded = encoded.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
                let given =
                    encoded.and_then(|(_, encoded)| BASE64_STANDARD.decode(encoded.trim()).ok());
                let fits = same(given.as_deref(), &format!("{user}:{secret}"));
                fits.then_some(())
                    .ok_or_else(|| denied("the user name or password is missing or wrong"))
            }
            Auth::Header { name, .. } => {
                let fits = same(
                    self.headers.get(name).map(http::HeaderValue::as_bytes),
                    secret,
                );
                fits.then_some(())
                    .ok_or_else(|| denied(&format!("the header {name} is missing or wrong")))
            }
            Auth::Signed { .. } => self.verify_signature(secret, now),
        }
    }

    fn verify_signature(&self, secret: &str, now: Time) -> Result<()> {
        let [Some(id), Some(timestamp), Some(signatures)] =
            ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| self.header(name))
        else {
            return Err(denied(
                "the call needs webhook-id, webhook-timestamp and webhook-signature headers",
            ));
        };
        let sent = Time(
            timestamp
                .parse::<i64>()
                .unwrap_or(0)
                .saturating_mul(1_000_000),
        );
        if now.since(sent).max(sent.since(now)) > SIGNATURE_TOLERANCE {
            return Err(denied(
                "webhook-timestamp is more than five minutes from now",
            ));
        }
        let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret));
        let key = key.map_err(|_| {
            denied("the host's signing secret is not base64, as Standard Webhooks needs")
        })?;
        let mac =
            Hmac::<sha2::Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
        let mac = mac
            .chain_update(format!("{id}.{timestamp}."))
            .chain_update(&self.body);
        let mut given = signatures
            .split(' ')
            .filter_map(|one| BASE64_STANDARD.decode(one.strip_prefix("v1,")?).ok());
        let fits = given.any(|signature| mac.clone().verify_slice(&signature).is_ok());
        fits.then_some(())
            .ok_or_else(|| denied("webhook-signature does not match the body"))
    }
}

fn denied(why: &str) -> Error {
    Code::Unauthorized.error(why)
}

/// A name that comes more than once gets a list.
fn pairs(encoded: &str) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    for (name, value) in url::form_urlencoded::parse(encoded.as_bytes()).into_owned() {
        match all.entry(name).or_insert(Value::Null) {
            first @ Value::Null => *first = value.into(),
            Value::Array(values) => values.push(value.into()),
            second => *second = vec![second.take(), value.into()].into(),
        }
    }
    all
}
