//! The `hibernal:workflow` package.

mod conditions;
mod run;
mod waits;

use hibernal_snapshot::{Interface, Linker, record};

pub use self::waits::SnoozeOptions;
use super::Host;

record! {
    pub struct StepFailure {
        pub message: String,
        pub trace: Option<String>,
        pub retryable: bool,
    }

    /// An error that the guest can handle.
    struct Refusal {
        code: String,
        message: String,
    }
}

/// The outer error traps the guest.
type Answer<T> = anyhow::Result<Result<T, Refusal>>;

impl From<crate::Error> for Refusal {
    fn from(error: crate::Error) -> Self {
        Self {
            code: error.code.to_string(),
            message: error.message,
        }
    }
}

pub fn link(linker: &mut Linker<Host>) {
    fn interface<'a>(linker: &'a mut Linker<Host>, name: &str) -> &'a mut Interface<Host> {
        linker.interface(&format!("hibernal:workflow/{name}@0.1"))
    }
    conditions::link(interface(linker, "types"));
    waits::link_wait(interface(linker, "wait"));
    waits::link_snooze(interface(linker, "snooze"));
    waits::link_await(interface(linker, "await"));
    run::link(interface(linker, "run"));
}
