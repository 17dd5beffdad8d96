use std::fmt;

use crate::bindings::hibernal::workflow::types;

/// Why the host refused a call, or why a wait ended badly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// Stable, such as `invalid-time` or `timed-out`. New codes may appear.
    pub code: String,
    pub message: String,
}

impl Error {
    /// Whether the run was cancelled during the wait.
    pub fn is_cancelled(&self) -> bool {
        self.code == "cancelled"
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.message, self.code)
    }
}

impl std::error::Error for Error {}

impl From<types::Error> for Error {
    fn from(types::Error { code, message }: types::Error) -> Self {
        Self { code, message }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self {
            code: "invalid-json".into(),
            message: error.to_string(),
        }
    }
}
