//! A run, as those outside it see it.

use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{Code, Error, Json, Time, limits};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TenantId(pub(crate) i64);

impl TenantId {
    /// Every database has this one.
    pub const DEFAULT: Self = Self(1);
}

/// A run's id, or the name of a workflow or a signal. It is safe to print.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(Arc<str>);

impl Name {
    /// Eighty random bits, in letters that are hard to mistake for each other.
    pub(crate) fn random() -> Self {
        let letter =
            |byte: u8| char::from(b"0123456789abcdefghjkmnpqrstvwxyz"[usize::from(byte % 32)]);
        Self(String::from_iter(rand::random::<[u8; 16]>().map(letter)).into())
    }

    /// For one that was checked before it was stored.
    pub(crate) fn stored(name: String) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        // An accent may be typed as part of its letter, or after it. Taking no more than
        // is enough to be too long bounds the work.
        let name: String = name.nfc().take(limits::NAME_BYTES + 1).collect();
        limits::check_bytes(name.len(), limits::NAME_BYTES, "a name")?;
        let fits = |letter: char| letter.is_alphanumeric() || " -_.:@+#/=".contains(letter);
        if name.is_empty() || name.trim() != name || !name.chars().all(fits) {
            return Err(Code::InvalidInput.error(format!(
                "{name:?} is not a name: use letters, digits, inner spaces and any of - _ . : @ + # / ="
            )));
        }
        Ok(Self(name.into()))
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(&self.0)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunKey {
    pub tenant: TenantId,
    pub id: Name,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Status {
    Running,
    /// Parked until a time.
    Snoozed,
    /// Parked until something arrives.
    Waiting,
    Succeeded,
    Failed,
}

impl Status {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Run {
    pub id: Name,
    pub workflow: Name,
    /// The digest of the code that the run is on.
    pub version: String,
    pub status: Status,
    pub waiting_for: Vec<Awaited>,
    /// When it is next due, if nothing arrives sooner.
    pub wake_at: Option<Time>,
    pub deadline: Option<Time>,
    pub parks: i64,
    pub handovers: i64,
    pub started_at: Time,
    pub updated_at: Time,
    pub failure: Option<Failure>,
}

/// A run with the parts that can be large.
#[derive(Debug, Clone, Serialize)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: Run,
    pub input: Option<Json>,
    /// A command has none: what it printed is in its journal.
    pub result: Option<Json>,
    /// All that is stored of its saved state.
    pub snapshot_bytes: i64,
}

/// One thing that a parked run waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Awaited {
    /// `pause`, `snooze`, `sleep`, `signal`, `response` or `checkpoint`.
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// When it is due, or when it times out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub code: Code,
    pub message: String,
    pub trace: Option<String>,
    pub retryable: bool,
}

impl From<Error> for Failure {
    fn from(Error { code, message }: Error) -> Self {
        Self {
            code,
            message,
            trace: None,
            retryable: false,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct RunFilter {
    pub status: Option<Status>,
    pub workflow: Option<Name>,
    pub limit: u32,
}

/// Something that a run printed or logged.
#[derive(Debug, Clone)]
pub struct Entry {
    pub at: Time,
    pub stream: Stream,
    pub bytes: Vec<u8>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Stream {
    /// A command's stdout, which is its result.
    Output,
    /// Stderr, and the stdout of a step that has a result of its own.
    Printed,
    Debug,
    Info,
    Warn,
    Error,
}

impl RunKey {
    pub(crate) fn not_found(&self) -> Error {
        Code::NotFound.error(format!("there is no run {}", self.id))
    }
}
