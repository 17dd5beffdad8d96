//! Lets a test see what runs do that is stored nowhere.

use crate::guest::workflow::Draft;
use crate::{LinkKind, Name, RunKey};

/// It is told during a slice, which may yet fail to commit.
pub trait Observer: Send + Sync + std::fmt::Debug {
    /// `how` is empty as a file's step begins, and later `matched`, `timeout` or `error`.
    fn step(&self, run: &RunKey, workflow: &Name, id: &str, how: &str);
    fn link(&self, name: &Name, token: &str, kind: &LinkKind);
    fn mail(&self, message_id: &str, draft: &Draft);
}
