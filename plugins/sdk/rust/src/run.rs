//! The run that this step is part of.

use std::convert::Infallible;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::hibernal::workflow::run as host;
use crate::{Error, Length};

pub use host::{attempt, business_key, checkpoint, id, idempotency_key, parent_id};

/// The data that the run started with, or that the last handover passed on.
pub fn input<T: DeserializeOwned>() -> Result<T, Error> {
    Ok(serde_json::from_str(&host::input())?)
}

#[derive(Clone, Copy, Debug)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// Adds a line to the run's log.
pub fn log(level: Level, message: &str) {
    let level = match level {
        Level::Debug => "debug",
        Level::Info => "info",
        Level::Warn => "warn",
        Level::Error => "error",
    };
    host::log(level, message);
}

/// Fails the whole run after this long from now.
pub fn set_deadline(after: impl Length) -> Result<(), Error> {
    Ok(host::set_deadline(&after.to_text())?)
}

/// Publishes a status that can be read and searched without waking the run.
pub fn set_status(status: &str) -> Result<(), Error> {
    Ok(host::set_status(status)?)
}

/// As [`set_status`]. `None` removes the label.
pub fn set_label(name: &str, value: Option<&str>) -> Result<(), Error> {
    Ok(host::set_label(name, value)?)
}

/// Starts the newest version with `input`, as the same run. Nothing is dropped first.
pub fn handover(input: impl Serialize) -> Result<Infallible, Error> {
    Err(host::handover(&serde_json::to_string(&input)?).into())
}
