//! Commits a batch of writes in one transaction, and tells of it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::{join_all, try_join, try_join3};

use super::db::{Connection, Dialect, Pool};
use super::job::{Batch, Queued};
use super::write::{Noted, Tx};
use super::{ahead, tallies};
use crate::hub::Hub;
use crate::quotas::Meters;
use crate::{Change, Clock, Result, RunDetail, RunKey, TenantId, waking};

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
        let early: Batch =
            (batch.extract_if(.., |job| committed.is_ok() && job.is_answered_early())).collect();
        let hub = self.hub.clone();
        self.pool.syncs().then(move || {
            let committed = committed.map(|news| hub.synced(news.changes, news.ended));
            batch
                .into_iter()
                .for_each(|job| job.answer(committed.clone()));
        });
        waking::afterwards(|| early.into_iter().for_each(|job| job.answer(Ok(()))));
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
            let db = &self.connection;
            let ((), mut noted) = try_join(db.script(&begin), self.apply(batch)).await?;
            if !self.hub.sees_all() {
                (noted.known_due, noted.due_soon) = Default::default();
            }
            let ((), read, ended) = try_join3(
                tallies::add_up(db, self.id, noted.tallies),
                ahead::due(db, noted.known_due, noted.due_soon, self.clock.now()),
                ahead::ended(db, self.hub.awaited_ends(&noted.changes)),
            )
            .await?;
            self.pool.syncs().begin_commit();
            let committed = db.script("COMMIT").await;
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

    async fn apply(&self, mut batch: &mut [Box<dyn Queued>]) -> Result<Noted> {
        let (mut noted, mark) = (Noted::default(), self.pool.syncs().next_mark());
        let tx = |noted, holds_tenant| Tx {
            connection: &self.connection,
            meters: &self.meters,
            noted,
            holds_tenant,
            wants_tenant: false,
            mark,
            now: self.clock.now(),
            node: self.hub.node,
        };
        // SQLite has no round trips to share, and must not be given a statement after one that failed.
        if self.pool.dialect() == Dialect::Sqlite {
            for job in batch {
                let keeps_to_a_run = job.reach().1.is_some();
                noted.last_started.take_if(|_| !keeps_to_a_run);
                noted = job.apply(tx(noted, true)).await?;
                noted.last_started.take_if(|_| !keeps_to_a_run);
            }
            return Ok(noted);
        }
        while !batch.is_empty() {
            let count = count_independent(batch).max(1);
            let together = batch.split_off_mut(..count).expect("there are that many");
            let applying = together.iter_mut().map(|job| {
                let holds_tenant = job.reach().1.is_none();
                job.apply(tx(Noted::default(), holds_tenant))
            });
            for applied in join_all(Vec::from_iter(applying)).await {
                noted.append(applied?);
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
