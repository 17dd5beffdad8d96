//! Waits for what happens elsewhere. What arrives early is kept until the run reaches its wait.

use crate::bindings::hibernal::workflow::await_ as host;
use crate::{Condition, Error};

/// An event published after this run started, with its business key or with none. The outcome's
/// data is the event's. [`EventOptions`] has options.
pub fn event(name: &str) -> Result<Condition, Error> {
    Ok(Condition(host::event(name, None)?))
}

/// Options for [`event`]. An event that they turn down stays for other waits.
#[derive(Debug)]
#[must_use]
pub struct EventOptions(host::EventOptions);

impl Default for EventOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl EventOptions {
    pub fn new() -> Self {
        Self(host::EventOptions::new())
    }

    /// Matches this key, not the run's business key.
    pub fn key(self, key: &str) -> Self {
        self.0.key(key);
        self
    }

    /// The event's data must have this field. `kind` is `text`, `number`, `integer`, `boolean`,
    /// `object`, `list` or `any`, with `?` after it if the field is optional.
    pub fn field(self, name: &str, kind: &str) -> Self {
        self.0.field(name, kind);
        self
    }

    /// A Jinja expression over `event` and `input`, such as `event.amount >= input.total`.
    pub fn filter(self, expression: &str) -> Self {
        self.0.filter(expression);
        self
    }

    pub fn event(&self, name: &str) -> Result<Condition, Error> {
        Ok(Condition(host::event(name, Some(&self.0))?))
    }
}

/// A receipt of one of these types, or of any if there are none, for a message that this run sent
/// or tracks. The data is `{"message_id", "type", "data"}`.
pub fn receipt(message_id: &str, types: &[&str]) -> Result<Condition, Error> {
    let types: Vec<_> = types.iter().map(ToString::to_string).collect();
    Ok(Condition(host::receipt(message_id, &types)?))
}

/// A use of the link that was last minted under this name. [`links`](crate::links) gives the data.
pub fn link(name: &str) -> Result<Condition, Error> {
    Ok(Condition(host::link(name)?))
}

/// The end of one child. The data is its result, or else the error is `child-failed`.
pub fn child(id: &str) -> Result<Condition, Error> {
    Ok(Condition(host::child(id)?))
}

/// The end of every child in a group. The data lists `{"id", "status", "result", "failure"}`.
pub fn child_group(group: &str) -> Result<Condition, Error> {
    Ok(Condition(host::children(group)?))
}

/// A variable having a version after this one, or after its present one.
/// The data is `{"value", "version"}`.
pub fn variable(name: &str, after_version: Option<u64>) -> Result<Condition, Error> {
    Ok(Condition(host::variable(name, after_version)?))
}
