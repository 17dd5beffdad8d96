//! Runs that this one starts. Wait with [`child`](crate::child) or
//! [`child_group`](crate::child_group).

use serde::Serialize;

use crate::Error;
use crate::bindings::hibernal::workflow::children as host;

/// Gives the child's id. It starts when this run next commits.
pub fn start(workflow: &str, input: impl Serialize) -> Result<String, Error> {
    Options::new().start(workflow, input)
}

/// Options for [`start`].
#[derive(Debug)]
#[must_use]
pub struct Options(host::Options);

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    pub fn new() -> Self {
        Self(host::Options::new())
    }

    pub fn key(self, business_key: &str) -> Self {
        self.0.key(business_key);
        self
    }

    /// The group that [`child_group`](crate::child_group) waits for.
    pub fn group(self, name: &str) -> Self {
        self.0.group(name);
        self
    }

    /// The child goes on if its parent is cancelled or halted.
    pub fn detached(self) -> Self {
        self.0.detached();
        self
    }

    pub fn start(&self, workflow: &str, input: impl Serialize) -> Result<String, Error> {
        let input = serde_json::to_string(&input)?;
        Ok(host::start(workflow, &input, Some(&self.0))?)
    }
}
