//! Folds SQLite's log into the database beside the writer, and empties it after a burst.
//!
//! The log starts over only when a checkpoint has caught up. If the writer never pauses, SQLite does the
//! last of that inside a commit, which then has little left to copy.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;

use super::db::{Connection, Pool};
use super::sql::across_tenants;

/// A checkpoint slows the commits beside it. So after this many it waits for the writer to pause this long.
const IN_A_PAUSE: (u32, Duration) = (40, Duration::from_millis(3));
/// If there is no pause, it comes after this many commits, and this long after the last.
const REGARDLESS: (u32, Duration) = (100, Duration::from_millis(100));
const EMPTY_AFTER: Duration = Duration::from_secs(2);
/// A log up to this size is kept, since it is quicker to sync what overwrites a file than what extends it.
const KEPT_BYTES: u64 = 4 << 20;

pub struct Checkpoints {
    log: PathBuf,
    commits: u32,
    since: Instant,
    last: Option<JoinHandle<()>>,
}

impl Checkpoints {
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
        if self.commits >= REGARDLESS.0 && self.since.elapsed() >= REGARDLESS.1 {
            self.start(pool);
        }
    }

    /// After how long with nothing to do the writer should call [`Self::in_pause`].
    pub fn pause_wanted(&self) -> Option<Duration> {
        match self.commits >= IN_A_PAUSE.0 {
            true => Some(IN_A_PAUSE.1),
            false => self.last.is_some().then_some(EMPTY_AFTER),
        }
    }

    pub fn in_pause(&mut self, pool: &Pool, writer: &Connection) {
        if self.commits >= IN_A_PAUSE.0 {
            return self.start(pool);
        }
        self.last = None;
        if let Connection::Sqlite(sqlite) = writer
            && self.log.metadata().is_ok_and(|log| log.len() > KEPT_BYTES)
        {
            // Someone may be reading, as a backup does for long.
            _ = sqlite.script_unless_busy("PRAGMA wal_checkpoint(TRUNCATE)");
        }
    }

    fn start(&mut self, pool: &Pool) {
        if self.last.as_ref().is_none_or(JoinHandle::is_finished) {
            (self.commits, self.since) = (0, Instant::now());
            let pool = pool.clone();
            self.last = Some(tokio::spawn(async move {
                _ = across_tenants!("PRAGMA wal_checkpoint(PASSIVE)")
                    .on(pool.slow())
                    .await;
            }));
        }
    }
}
