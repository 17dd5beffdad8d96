use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
}

/// Stable: programs match on these, and `docs/errors.md` explains each.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumIter,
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
    /// The database, the disk or the machine failed. Nothing was lost, and trying again may work.
    Unavailable,
    StepFailed,
    Exit,
    Trap,
    CpuLimit,
    MemoryLimit,
    StackLimit,
    DeadlineExceeded,
    DamagedData,
}

impl Code {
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

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::unavailable("use the database")(error)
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
