//! Folds SQLite's log into the database beside the writer, and empties it once the writer rests.
//!
//! The log starts over only when a checkpoint has caught up. If the writer never pauses, SQLite does the
//! last of that inside a commit, which then has little left to copy.

use std::time::{Duration, Instant};

use tokio::task::JoinHandle;

use super::db::{Connection, Pool};
use super::sql::across_tenants;

const COMMITS: u32 = 50;
const AT_MOST_EVERY: Duration = Duration::from_millis(100);

pub struct Checkpoints {
    commits: u32,
    since: Instant,
    last: Option<JoinHandle<()>>,
}

impl Checkpoints {
    /// How long the writer must have had nothing to do.
    pub const REST: Duration = Duration::from_secs(2);

    pub fn new() -> Self {
        Self {
            commits: 0,
            since: Instant::now(),
            last: None,
        }
    }

    pub fn after_commit(&mut self, pool: &Pool) {
        self.commits += 1;
        if self.commits >= COMMITS
            && self.since.elapsed() >= AT_MOST_EVERY
            && self.last.as_ref().is_none_or(JoinHandle::is_finished)
        {
            (self.commits, self.since) = (0, Instant::now());
            let pool = pool.clone();
            self.last = Some(tokio::spawn(async move {
                _ = across_tenants!("PRAGMA wal_checkpoint(PASSIVE)")
                    .on(pool.slow())
                    .await;
            }));
        }
    }

    pub fn log_has_grown(&self) -> bool {
        self.last.is_some()
    }

    /// It gives up at once if anyone is reading, as a backup does for long.
    pub fn empty_log(&mut self, writer: &Connection) {
        self.last = None;
        if let Connection::Sqlite(sqlite) = writer {
            _ = sqlite.script_unless_busy("PRAGMA wal_checkpoint(TRUNCATE)");
        }
    }
}
