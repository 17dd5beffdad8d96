//! A run, as those outside it see it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};
use utoipa::ToSchema;

use crate::{Code, Error, Json, Label, Name, Time};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TenantId(pub(crate) i64);

impl TenantId {
    /// Every database has this one.
    pub const DEFAULT: Self = Self(1);

    pub fn run(self, id: Name) -> RunKey {
        RunKey { tenant: self, id }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunKey {
    pub tenant: TenantId,
    pub id: Name,
}

impl RunKey {
    pub(crate) fn not_found(&self) -> Error {
        Code::NotFound.error(format!("there is no run {}", self.id))
    }

    pub(crate) fn has_ended(&self, status: Status) -> Error {
        Code::RunEnded.error(format!(
            "run {} has already ended: it {}",
            self.id,
            status.as_ending()
        ))
    }
}

/// `snoozed` is parked until a time, and `waiting` until something arrives.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Status {
    Running,
    Snoozed,
    Waiting,
    Succeeded,
    Failed,
    Cancelled,
    Halted,
}

impl Status {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Snoozed | Self::Waiting)
    }

    /// As in "the run was halted".
    pub fn as_ending(self) -> String {
        match self {
            Self::Cancelled | Self::Halted => format!("was {self}"),
            _ => self.to_string(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: Name,
    pub workflow: Name,
    /// The digest of the code that the run is on.
    pub version: String,
    pub status: Status,
    pub key: Option<Label>,
    pub parent: Option<Name>,
    /// The status that the run has published about itself.
    pub note: Option<Label>,
    pub waiting_for: Vec<Awaited>,
    /// When it is next due, if nothing arrives sooner.
    pub wake_at: Option<Time>,
    pub deadline: Option<Time>,
    /// Set once it is cancelled: when it is halted if it has not ended.
    pub halt_at: Option<Time>,
    pub attempt: i64,
    pub parks: i64,
    pub handovers: i64,
    pub started_at: Time,
    pub updated_at: Time,
    /// Why it failed, or why its last attempt did.
    pub failure: Option<Failure>,
}

/// A run with the parts that can be large.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: Run,
    pub labels: BTreeMap<String, String>,
    #[schema(nullable = false)]
    pub input: Option<Json>,
    /// A command has none: what it printed is in its timeline.
    #[schema(nullable = false)]
    pub result: Option<Json>,
    /// All that is stored of its saved state.
    pub snapshot_bytes: i64,
    /// The number of the newest entry in its timeline.
    pub last_entry: i64,
}

/// One thing that a parked run waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Awaited {
    /// Such as `pause`, `snooze`, `sleep`, `signal`, `event`, `link`, `child`, `retry` or `turn`.
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// When it is due, or when it times out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
    /// The id of the step that waits, in a workflow file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
}

impl Awaited {
    pub(crate) fn new(kind: &str, name: Option<&str>, until: Option<Time>) -> Self {
        Self {
            kind: kind.to_owned(),
            name: name.map(str::to_owned),
            until,
            step: None,
        }
    }
}

impl std::fmt::Display for Awaited {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.kind)?;
        self.name
            .iter()
            .try_for_each(|name| write!(out, " {name}"))?;
        self.until
            .iter()
            .try_for_each(|until| write!(out, " until {until}"))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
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

/// The kinds of [`Awaited`] to search by. `link` is a callback, an approval or a form, and `turn` a queue for a key.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum WaitKind {
    Pause,
    Snooze,
    Sleep,
    Retry,
    Signal,
    Event,
    Link,
    Receipt,
    Child,
    Children,
    Variable,
    Reply,
    Response,
    Turn,
}

/// Runs that meet all that is given.
#[derive(
    Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema, utoipa::IntoParams,
)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RunFilter {
    pub status: Option<Status>,
    pub workflow: Option<Name>,
    /// The business key.
    pub key: Option<Label>,
    /// A kind of thing that it is waiting for.
    pub wait: Option<WaitKind>,
    /// `NAME=VALUE`, or `NAME` for any value.
    pub label: Option<Label>,
    /// Text within the status that the run has published.
    pub note: Option<Label>,
    /// Children of this run.
    pub parent: Option<Name>,
    /// Children of this run, their children, and so on.
    pub ancestor: Option<Name>,
    /// The start of the id.
    pub prefix: Option<Name>,
}

impl RunFilter {
    /// Whether the store's tallies can count its matches.
    pub(crate) fn is_tallied(&self) -> bool {
        let rest = Self {
            status: None,
            workflow: None,
            ..self.clone()
        };
        rest == Self::default()
    }
}

/// One line of a run's timeline: something that it printed or logged, or that happened to it.
#[derive(Debug, Clone)]
pub struct Entry {
    pub at: Time,
    pub stream: Stream,
    pub bytes: Vec<u8>,
}

/// `output` is a command's stdout, and `printed` any other stdout or stderr.
/// Four log levels follow, and then what the host notes.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Stream {
    Output,
    Printed,
    Debug,
    Info,
    Warn,
    Error,
    Started,
    Parked,
    Woke,
    Request,
    Unmatched,
    Attempt,
    Control,
    Ended,
}

impl Stream {
    pub fn is_from_guest(self) -> bool {
        self <= Self::Error
    }
}
