use std::error::Error;
use std::panic::Location;
use std::{fmt, iter};

use crate::bindings;

/// Why a step failed. `?` makes one from any error, and its trace is that place in the source.
#[derive(Debug)]
pub struct Failure(pub(crate) bindings::Failure);

impl Failure {
    #[track_caller]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(bindings::Failure {
            message: message.to_string(),
            trace: Some(format!("at {}", Location::caller())),
            retryable: false,
        })
    }

    /// Says that starting again could succeed.
    #[must_use]
    pub fn retryable(mut self) -> Self {
        self.0.retryable = true;
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl<E: Error> From<E> for Failure {
    #[track_caller]
    fn from(error: E) -> Self {
        let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
        let texts: Vec<_> = causes.map(ToString::to_string).collect();
        Self::new(texts.join(": "))
    }
}
