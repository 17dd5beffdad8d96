//! Folds SQLite's log into the database beside the writer, and empties it after a burst.
//!
//! The log starts over only when a checkpoint has caught up. If the writer never pauses, it does the last of
//! that itself, just after a checkpoint beside it has ended, when the least is left to copy.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;

use super::db::{Connection, Pool};
use super::sql::{Db, across_tenants};

/// A checkpoint slows the commits beside it. So after this many it waits for the writer to pause this long.
const IN_A_PAUSE: (u32, Duration) = (40, Duration::from_millis(3));
/// If there is no pause, it comes after this many commits, and this long after the last.
const REGARDLESS: (u32, Duration) = (100, Duration::from_millis(100));
/// Fewer than those at which SQLite would checkpoint inside a commit, however much is left to copy.
const START_OVER_PAGES: i64 = 6000;
const EMPTY_AFTER: Duration = Duration::from_secs(2);
/// A log up to this size is kept, since it is quicker to sync what overwrites a file than what extends it.
const KEPT_BYTES: u64 = 4 << 20;

pub struct Checkpoints {
    log: PathBuf,
    commits: u32,
    since: Instant,
    /// It gives the pages that the log had.
    running: Option<JoinHandle<i64>>,
    may_be_large: bool,
}

impl Checkpoints {
    pub fn new(log: PathBuf) -> Self {
        Self {
            log,
            commits: 0,
            since: Instant::now(),
            running: None,
            may_be_large: false,
        }
    }

    pub async fn after_commit(&mut self, pool: &Pool, writer: &Connection) {
        self.commits += 1;
        if let Some(ended) = self.running.take_if(|it| it.is_finished())
            && ended.await.is_ok_and(|pages| pages >= START_OVER_PAGES)
        {
            checkpoint(writer).await;
        }
        if self.commits >= REGARDLESS.0 && self.since.elapsed() >= REGARDLESS.1 {
            self.start(pool);
        }
    }

    /// After how long with nothing to do the writer should call [`Self::in_pause`].
    pub fn pause_wanted(&self) -> Option<Duration> {
        match self.commits >= IN_A_PAUSE.0 {
            true => Some(IN_A_PAUSE.1),
            false => self.may_be_large.then_some(EMPTY_AFTER),
        }
    }

    pub fn in_pause(&mut self, pool: &Pool, writer: &Connection) {
        if self.commits >= IN_A_PAUSE.0 {
            return self.start(pool);
        }
        self.may_be_large = false;
        if let Connection::Sqlite(sqlite) = writer
            && self.log.metadata().is_ok_and(|log| log.len() > KEPT_BYTES)
        {
            // Someone may be reading, as a backup does for long.
            _ = sqlite.script_unless_busy("PRAGMA wal_checkpoint(TRUNCATE)");
        }
    }

    fn start(&mut self, pool: &Pool) {
        if self.running.as_ref().is_none_or(JoinHandle::is_finished) {
            (self.commits, self.since, self.may_be_large) = (0, Instant::now(), true);
            let pool = pool.clone();
            self.running = Some(tokio::spawn(async move { checkpoint(pool.slow()).await }));
        }
    }
}

/// Gives the pages that the log had.
async fn checkpoint(db: impl Db<'_>) -> i64 {
    let outcome = across_tenants!("PRAGMA wal_checkpoint(PASSIVE)")
        .one(db)
        .await;
    outcome
        .ok()
        .flatten()
        .map_or(0, |(_busy, pages): (i64, i64)| pages)
}
