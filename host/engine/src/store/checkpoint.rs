//! Folds SQLite's log into the database beside the writer, and empties it after a burst.
//!
//! The log starts over only when a checkpoint has caught up. If the writer never pauses, SQLite does the
//! last of that inside a commit, which then has little left to copy.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;

use super::db::{Connection, Pool};
use super::sql::across_tenants;

const COMMITS: u32 = 100;
const AT_MOST_EVERY: Duration = Duration::from_millis(100);
/// A log up to this size is kept, since it is quicker to sync what overwrites a file than what extends it.
const KEPT_BYTES: u64 = 4 << 20;

pub struct Checkpoints {
    log: PathBuf,
    commits: u32,
    since: Instant,
    last: Option<JoinHandle<()>>,
}

impl Checkpoints {
    /// How long the writer must have had nothing to do.
    pub const REST: Duration = Duration::from_secs(2);

    pub fn new(log: PathBuf) -> Self {
        Self {
            log,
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

    pub fn log_may_be_large(&self) -> bool {
        self.last.is_some()
    }

    /// It gives up at once if anyone is reading, as a backup does for long.
    pub fn empty_large_log(&mut self, writer: &Connection) {
        self.last = None;
        if let Connection::Sqlite(sqlite) = writer
            && self.log.metadata().is_ok_and(|log| log.len() > KEPT_BYTES)
        {
            _ = sqlite.script_unless_busy("PRAGMA wal_checkpoint(TRUNCATE)");
        }
    }
}
