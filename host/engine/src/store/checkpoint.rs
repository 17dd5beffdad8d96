//! Folds SQLite's log into the database beside the writer. Left to itself, SQLite does that inside
//! every hundredth commit or so, which then takes several times as long.

use std::time::{Duration, Instant};

use tokio::task::JoinHandle;

use super::db::{Dialect, Pool};
use super::sql::across_tenants;

/// About half of the 1,000 pages at which SQLite steps in.
const COMMITS: u32 = 50;
/// The log starts over only once a checkpoint has caught up, so a writer that never rests is left to SQLite.
const AT_MOST_EVERY: Duration = Duration::from_millis(250);

pub struct Checkpoints {
    commits: u32,
    since: Instant,
    last: Option<JoinHandle<()>>,
}

impl Checkpoints {
    pub fn new() -> Self {
        Self {
            commits: 0,
            since: Instant::now(),
            last: None,
        }
    }

    pub fn after_commit(&mut self, pool: &Pool) {
        self.commits += 1;
        if self.commits < COMMITS || pool.dialect() != Dialect::Sqlite {
            return;
        }
        let took = std::mem::replace(&mut self.since, Instant::now()).elapsed();
        self.commits = 0;
        if took >= AT_MOST_EVERY && self.last.as_ref().is_none_or(JoinHandle::is_finished) {
            let pool = pool.clone();
            self.last = Some(tokio::spawn(async move {
                _ = across_tenants!("PRAGMA wal_checkpoint(PASSIVE)")
                    .on(pool.slow())
                    .await;
            }));
        }
    }
}
