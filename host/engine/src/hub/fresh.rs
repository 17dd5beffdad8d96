//! The rows of runs that are about to be advanced, as the commit that made them due left them.
//!
//! The writer reads one for a fraction of what another connection would spend. A row that has gone
//! stale does no more harm than one that was read just before a change: the slice's commit sees both.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::RunKey;
use crate::store::{Due, Message};

pub const MAX_ROWS: usize = 512;
/// A larger one is left out, since its run may well be warm.
pub const SNAPSHOT_BYTES: i64 = 1200;
/// Bounds how long another process's change goes unseen.
const MAX_AGE: Duration = Duration::from_millis(50);

pub struct Ahead {
    pub due: Box<Due>,
    /// All of its messages, if they were read.
    pub inbox: Option<Vec<Message>>,
}

#[derive(Default)]
pub struct Fresh(Mutex<HashMap<RunKey, (Instant, Ahead)>>);

impl Fresh {
    fn rows(&self) -> MutexGuard<'_, HashMap<RunKey, (Instant, Ahead)>> {
        self.0.lock().expect("no panic holds this lock")
    }

    /// `outdated` picks what the commit may have changed.
    pub fn replace(&self, outdated: impl Fn(&RunKey) -> bool, read: Vec<(RunKey, Ahead)>) {
        let (mut rows, now) = (self.rows(), Instant::now());
        rows.retain(|run, (at, _)| now - *at < MAX_AGE && !outdated(run));
        let room = MAX_ROWS - rows.len();
        rows.extend(
            read.into_iter()
                .take(room)
                .map(|(run, ahead)| (run, (now, ahead))),
        );
    }

    pub fn take(&self, run: &RunKey) -> Option<Ahead> {
        let (at, ahead) = self.rows().remove(run)?;
        (at.elapsed() < MAX_AGE).then_some(ahead)
    }
}
