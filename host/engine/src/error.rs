use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
}

/// Stable: programs match on these, and `docs/errors.md` explains each.
// Snapshots hold them by position, so add to the end only.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
    strum::Display,
    strum::EnumIter,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    InvalidInput,
    InvalidTime,
    InvalidComponent,
    TooLarge,
    NotFound,
    Conflict,
    RunEnded,
    TimedOut,
    WrongKey,
    NewerData,
    Unavailable,
    StepFailed,
    Exit,
    Trap,
    CpuLimit,
    MemoryLimit,
    StackLimit,
    DeadlineExceeded,
    DamagedData,
    Unauthorized,
    MethodNotAllowed,
    KeyReused,
    LinkSpent,
    WorkflowInactive,
    Cancelled,
    Refused,
    ChildFailed,
    MailFailed,
    Forbidden,
    Denied,
    QuotaExceeded,
    RateLimited,
    CompileLimit,
}

impl Code {
    /// Whether the fault is in what the engine stands on, and not in what it was asked.
    pub(crate) fn is_fault(self) -> bool {
        matches!(
            self,
            Self::Unavailable | Self::DamagedData | Self::NewerData
        )
    }

    /// Whether a run that failed so had returned, which committed all that its last slice did.
    pub(crate) fn ends_the_call(self) -> bool {
        matches!(self, Self::StepFailed | Self::Exit)
    }

    pub fn error(self, message: impl ToString) -> Error {
        Error {
            code: self,
            message: message.to_string(),
        }
    }
}

impl Error {
    /// For a fault in what the engine stands on: `what` could not be done.
    pub(crate) fn unavailable<E: std::fmt::Display>(
        what: impl std::fmt::Display,
    ) -> impl FnOnce(E) -> Self {
        move |cause| Code::Unavailable.error(format!("cannot {what}: {cause:#}"))
    }
}

impl From<hibernal_when::Error> for Error {
    fn from(error: hibernal_when::Error) -> Self {
        Code::InvalidTime.error(error)
    }
}

impl From<hibernal_snapshot::Refusal> for Error {
    fn from(refusal: hibernal_snapshot::Refusal) -> Self {
        Code::InvalidComponent.error(refusal)
    }
}
