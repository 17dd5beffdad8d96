//! Commits a batch of writes in one transaction, and tells of it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::{join_all, try_join, try_join_all, try_join3};

use super::db::{Connection, Dialect, Pool};
use super::job::{Batch, Queued};
use super::write::{Noted, Tx};
use super::{inbox, runs, search, tallies};
use crate::hub::Hub;
use crate::hub::fresh::{self, Ahead};
use crate::quotas::Meters;
use crate::{Change, Clock, Error, Result, RunDetail, RunKey, Status, TenantId};

/// A run with a larger input is left for its caller to read.
const ENDED_INPUT_BYTES: i64 = 16 << 10;

pub(super) struct Committer {
    /// Marks its own rows of `tallies`.
    pub id: i64,
    pub pool: Pool,
    pub connection: Connection,
    pub clock: Arc<dyn Clock>,
    pub hub: Arc<Hub>,
    pub meters: Arc<Meters>,
}

/// What a transaction has to tell, once it is on disk.
struct News {
    changes: Vec<Change>,
    /// Runs that it ended and that callers wait for.
    ended: Vec<(RunKey, RunDetail)>,
}

impl Committer {
    /// If the database rejects a write, each is tried once more alone. That also gets past a
    /// deadlock or a lost connection. A failed commit is not tried again, since it may have happened.
    /// Gives back the writes that were postponed.
    pub async fn commit_or_isolate(&mut self, mut batch: Batch) -> Batch {
        if let Ok(committed) = self.commit(&mut batch).await {
            return self.answer(batch, committed);
        }
        let (mut postponed, mut connected) = (Batch::new(), Ok(()));
        for job in batch {
            if connected.is_ok() {
                connected = self.reconnect().await;
            }
            let mut alone = vec![job];
            let committed = match &connected {
                Ok(()) => self.commit(&mut alone).await.flatten(),
                Err(error) => Err(error.clone()),
            };
            postponed.extend(self.answer(alone, committed));
        }
        postponed
    }

    /// Gives back the writes that were postponed.
    fn answer(&self, mut batch: Batch, committed: Result<News>) -> Batch {
        let postponed =
            (batch.extract_if(.., |job| committed.is_ok() && job.is_postponed())).collect();
        let hub = self.hub.clone();
        self.pool.syncs().then(move || {
            let committed = committed.map(|news| hub.synced(news.changes, news.ended));
            batch
                .into_iter()
                .for_each(|job| job.answer(committed.clone()));
        });
        postponed
    }

    async fn reconnect(&mut self) -> Result<()> {
        if self.connection.is_closed() {
            self.connection = self.pool.connect_writer().await?;
        }
        Ok(())
    }

    /// After the outer error nothing has been stored. The inner one is the commit's own.
    async fn commit(&mut self, batch: &mut [Box<dyn Queued>]) -> Result<Result<News>> {
        let began = Instant::now();
        // With whether the batch needs each to itself.
        let mut tenants = BTreeMap::<TenantId, bool>::new();
        for (tenant, run) in batch.iter().map(|job| job.reach()) {
            *tenants.entry(tenant).or_default() |= run.is_none();
        }
        let committed = async {
            // PostgreSQL gets what is joined in one round trip. SQLite gets it in order, and nothing after a failure.
            let begin = self.pool.dialect().begin(&tenants);
            let ((), noted) = try_join(self.connection.script(&begin), self.apply(batch)).await?;
            let ((), read, ended) = try_join3(
                tallies::add_up(&self.connection, self.id, noted.tallies),
                self.read_ahead(noted.due_soon),
                self.read_ended(&noted.changes),
            )
            .await?;
            self.pool.syncs().begin_commit();
            let committed = self.connection.script("COMMIT").await;
            let outdated = |run: &RunKey| {
                tenants.get(&run.tenant) == Some(&true)
                    || batch
                        .iter()
                        .any(|job| job.reach() == (run.tenant, Some(&run.id)))
            };
            self.hub
                .fresh
                .replace(outdated, if committed.is_ok() { read } else { Vec::new() });
            Ok(committed.map(|()| {
                self.hub.committed(&noted.changes);
                News {
                    changes: noted.changes,
                    ended,
                }
            }))
        }
        .await;
        if matches!(committed, Ok(Ok(_))) {
            crate::monitor::transaction_committed(batch.len(), began.elapsed());
        } else {
            // SQLite rolls back by itself when the disk is full, and then refuses to again.
            _ = self.connection.script("ROLLBACK").await;
        }
        committed
    }

    async fn read_ahead(&self, mut due_soon: Vec<RunKey>) -> Result<Vec<(RunKey, Ahead)>> {
        due_soon.truncate(if self.hub.sees_all() {
            fresh::MAX_ROWS
        } else {
            0
        });
        let read = |run| async move {
            let (db, now) = (&self.connection, self.clock.now());
            let Some(due) = runs::due(db, &run, None, fresh::SNAPSHOT_BYTES, now).await? else {
                return Ok(None);
            };
            let inbox = match due.status == Status::Waiting && due.last_message > 0 {
                true => inbox::all_if_few(db, &run).await?,
                false => None,
            };
            let due = Box::new(due);
            Ok::<_, Error>(Some((run, Ahead { due, inbox })))
        };
        let rows = try_join_all(due_soon.into_iter().map(read)).await?;
        Ok(rows.into_iter().flatten().collect())
    }

    /// For a fraction of what each caller's own read would cost.
    async fn read_ended(&self, changes: &[Change]) -> Result<Vec<(RunKey, RunDetail)>> {
        let read = |run: RunKey| async move {
            let detail = search::detail(&self.connection, &run, ENDED_INPUT_BYTES).await?;
            Ok::<_, Error>(detail.map(|detail| (run, detail)))
        };
        let rows = try_join_all(self.hub.awaited_ends(changes).into_iter().map(read)).await?;
        Ok(rows.into_iter().flatten().collect())
    }

    async fn apply(&self, mut batch: &mut [Box<dyn Queued>]) -> Result<Noted> {
        let (dialect, mut noted) = (self.pool.dialect(), Noted::default());
        while !batch.is_empty() {
            // SQLite has no round trips to share, and must not be given a statement after one that failed.
            let count = match dialect {
                Dialect::Sqlite => 1,
                Dialect::Postgres => count_independent(batch).max(1),
            };
            let together = batch.split_off_mut(..count).expect("there are that many");
            let applying = together.iter_mut().map(|job| {
                let holds_tenant = dialect == Dialect::Sqlite || job.reach().1.is_none();
                job.apply(Tx {
                    connection: &self.connection,
                    meters: &self.meters,
                    noted: Noted::default(),
                    holds_tenant,
                    wants_tenant: false,
                    now: self.clock.now(),
                    node: self.hub.node,
                })
            });
            for applied in join_all(Vec::from_iter(applying)).await {
                let applied = applied?;
                noted.changes.extend(applied.changes);
                noted.due_soon.extend(applied.due_soon);
                noted.tallies.extend(applied.tallies);
            }
        }
        Ok(noted)
    }
}

/// How many of the first writes each need only a run of their own.
fn count_independent(batch: &[Box<dyn Queued>]) -> usize {
    let mut runs = HashSet::new();
    (batch.iter().map(|job| job.reach()))
        .take_while(|reach| reach.1.is_some() && runs.insert(*reach))
        .count()
}
