//! Why a branch goes no further.

use serde::Serialize;

use crate::file::mistake::Position;
use crate::file::tree::Step;
use crate::guest::workflow::Refusal;
use crate::{Code, Error, Failure, Json, limits};

pub type Flow<T> = Result<T, Stop>;

pub enum Stop {
    /// The only one that leaves the branch's frames standing.
    Parked,
    Failed(Box<Problem>),
    Returned(Json),
    Handover(Json),
    Cancelled,
    Fault(Error),
}

/// A step's failure, as `on_error` sees it.
#[derive(Serialize)]
pub struct Problem {
    pub code: String,
    pub message: String,
    pub retryable: bool,
    /// The innermost.
    pub step: Option<String>,
    pub attempts: u32,
    #[serde(skip)]
    trace: Vec<String>,
}

impl Stop {
    pub fn failed(code: impl ToString, mut message: String, retryable: bool) -> Self {
        message.truncate(message.floor_char_boundary(limits::FAILURE_TEXT_BYTES));
        let code = code.to_string();
        Self::Failed(Box::new(Problem {
            code,
            message,
            retryable,
            step: None,
            attempts: 1,
            trace: Vec::new(),
        }))
    }

    pub fn invalid(message: String) -> Self {
        Self::failed(Code::InvalidInput, message, false)
    }

    pub fn at(at: Position) -> impl FnOnce(String) -> Self {
        move |cause| Self::invalid(format!("line {}, column {}: {cause}", at.line, at.column))
    }
}

impl Problem {
    pub fn leaves(&mut self, step: &Step) {
        self.step.get_or_insert_with(|| step.id.to_string());
        self.trace
            .push(format!("at step {}, line {}", step.id, step.args.at.line));
    }

    pub fn into_failure(self) -> Failure {
        Failure {
            code: Code::StepFailed,
            message: match self
                .step
                .filter(|_| self.code != Code::StepFailed.to_string())
            {
                Some(step) => format!("step {step}: {}", self.message),
                None => self.message,
            },
            trace: (!self.trace.is_empty()).then(|| self.trace.join("\n")),
            retryable: self.retryable,
        }
    }
}

pub fn fault(error: anyhow::Error) -> Error {
    error
        .downcast()
        .unwrap_or_else(|other| Code::Trap.error(other))
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error.code {
            Code::Cancelled => Self::Cancelled,
            code if code.is_fault() || code == Code::Trap => Self::Fault(error),
            code => Self::failed(
                code,
                error.message,
                matches!(code, Code::TimedOut | Code::MailFailed),
            ),
        }
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        fault(error).into()
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::failed(refusal.code, refusal.message, false)
    }
}
