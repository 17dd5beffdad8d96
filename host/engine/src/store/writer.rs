//! Group commit: the changes that queue up during one transaction share the next, and its fsync.

use std::collections::{BTreeMap, HashSet};
use std::pin::Pin;
use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{mpsc, oneshot};

use super::checkpoint::Checkpoints;
use super::db::{Connection, Dialect, Pool, closed};
use super::write::{Noted, Tx, Write};
use super::{Due, refusable, runs};
use crate::hub::{Hub, fresh};
use crate::quotas::Meters;
use crate::{Clock, Error, Name, Result, RunKey, TenantId};

const MAX_BATCH_WRITES: usize = 256;
const MAX_BATCH_BYTES: usize = 4 << 20;

type Applying<'a> = Pin<Box<dyn Future<Output = Result<Noted>> + Send + 'a>>;
type Batch = Vec<Box<dyn Queued>>;

trait Queued: Send {
    fn bytes(&self) -> usize;
    fn reach(&self) -> (TenantId, Option<&Name>);
    fn apply<'a>(&'a mut self, tx: Tx<'a>) -> Applying<'a>;
    fn is_postponed(&self) -> bool;
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Job<W: Write> {
    write: W,
    wants_tenant: bool,
    output: Option<Result<W::Output>>,
    reply: oneshot::Sender<Result<W::Output>>,
}

impl<W: Write> Queued for Job<W> {
    fn bytes(&self) -> usize {
        self.write.bytes()
    }

    fn reach(&self) -> (TenantId, Option<&Name>) {
        (
            self.write.tenant(),
            self.write.only_run().filter(|_| !self.wants_tenant),
        )
    }

    fn apply<'a>(&'a mut self, mut tx: Tx<'a>) -> Applying<'a> {
        Box::pin(async move {
            let output = refusable(self.write.apply(&mut tx).await)?;
            self.output = Some(output).filter(|_| !tx.wants_tenant);
            self.wants_tenant |= tx.wants_tenant;
            Ok(tx.noted)
        })
    }

    fn is_postponed(&self) -> bool {
        self.output.is_none()
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let Self { reply, output, .. } = *self;
        _ = reply.send(committed.and_then(|()| output.expect("applied before the commit")));
    }
}

enum Request {
    Write(Box<dyn Queued>),
    Close(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct Writer(mpsc::Sender<Request>);

struct Committer {
    pool: Pool,
    connection: Connection,
    clock: Arc<dyn Clock>,
    hub: Arc<Hub>,
    meters: Arc<Meters>,
}

impl Writer {
    pub fn start(
        pool: Pool,
        connection: Connection,
        clock: Arc<dyn Clock>,
        hub: Arc<Hub>,
        meters: Arc<Meters>,
    ) -> Result<Self> {
        let (runtime, blocks) = (Handle::current(), pool.dialect() == Dialect::Sqlite);
        let (sender, queue) = mpsc::channel(MAX_BATCH_WRITES * 4);
        let work = Committer {
            pool,
            connection,
            clock,
            hub,
            meters,
        }
        .run(queue);
        // SQLite's fsync would stall a worker. A runtime of one thread has chosen to do one thing at a time.
        if blocks && runtime.runtime_flavor() == RuntimeFlavor::MultiThread {
            std::thread::Builder::new()
                .name("writer".to_owned())
                .spawn(move || runtime.block_on(tokio::task::unconstrained(work)))
                .map_err(Error::unavailable("start a thread"))?;
        } else {
            runtime.spawn(work);
        }
        Ok(Self(sender))
    }

    pub async fn submit<W: Write>(&self, write: W) -> Result<W::Output> {
        let (reply, answer) = oneshot::channel();
        let job = Job {
            write,
            wants_tenant: false,
            output: None,
            reply,
        };
        _ = self.0.send(Request::Write(Box::new(job))).await;
        answer.await.map_err(|_| closed())?
    }

    /// Returns once what was submitted before has been answered.
    pub async fn close(&self) {
        let (closing, closed) = oneshot::channel();
        _ = self.0.send(Request::Close(closing)).await;
        _ = closed.await;
    }
}

impl Committer {
    async fn run(mut self, mut queue: mpsc::Receiver<Request>) {
        let (mut closing, mut checkpoints) = (None, Checkpoints::new());
        while closing.is_none()
            && let Some(first) = queue.recv().await
        {
            let (mut batch, mut bytes, mut next) = (Batch::new(), 0, Some(first));
            while let Some(request) = next.take() {
                match request {
                    Request::Close(done) => closing = Some(done),
                    Request::Write(job) => {
                        bytes += job.bytes();
                        batch.push(job);
                    }
                }
                if bytes < MAX_BATCH_BYTES && batch.len() < MAX_BATCH_WRITES {
                    next = queue.try_recv().ok();
                }
            }
            while !batch.is_empty() {
                batch = self.commit_or_isolate(batch).await;
                checkpoints.after_commit(&self.pool);
            }
        }
        drop(self);
    }

    /// If the database rejects a write, each is tried once more alone. That also gets past a
    /// deadlock or a lost connection. A failed commit is not tried again, since it may have happened.
    /// Gives back the writes that were postponed.
    async fn commit_or_isolate(&mut self, mut batch: Batch) -> Batch {
        let mut postponed = Batch::new();
        let mut answer = |job: Box<dyn Queued>, committed: Result<()>| match committed.is_ok()
            && job.is_postponed()
        {
            true => postponed.push(job),
            false => job.answer(committed),
        };
        if let Ok(committed) = self.commit(&mut batch).await {
            batch
                .drain(..)
                .for_each(|job| answer(job, committed.clone()));
        }
        let mut connected = Ok(());
        for job in batch {
            if connected.is_ok() {
                connected = self.reconnect().await;
            }
            let mut alone = [job];
            let committed = match &connected {
                Ok(()) => self.commit(&mut alone).await.flatten(),
                Err(error) => Err(error.clone()),
            };
            let [job] = alone;
            answer(job, committed);
        }
        postponed
    }

    async fn reconnect(&mut self) -> Result<()> {
        if self.connection.is_closed() {
            self.connection = self.pool.connect().await?;
        }
        Ok(())
    }

    /// After the outer error nothing has been stored. The inner one is the commit's own.
    async fn commit(&mut self, batch: &mut [Box<dyn Queued>]) -> Result<Result<()>> {
        let began = std::time::Instant::now();
        let mut tenants = BTreeMap::new();
        for (tenant, run) in batch.iter().map(|job| job.reach()) {
            *tenants.entry(tenant).or_default() |= run.is_none();
        }
        let committed = async {
            let noted = self.apply(&tenants, batch).await?;
            let read = self.read_ahead(noted.due_soon).await?;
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
            Ok(committed.map(|()| self.hub.committed(noted.changes)))
        }
        .await;
        if matches!(committed, Ok(Ok(()))) {
            crate::monitor::transaction_committed(batch.len(), began.elapsed());
        } else {
            // SQLite rolls back by itself when the disk is full, and then refuses to again.
            _ = self.connection.script("ROLLBACK").await;
        }
        committed
    }

    async fn read_ahead(&self, mut due_soon: Vec<RunKey>) -> Result<Vec<(RunKey, Due)>> {
        due_soon.truncate(if self.hub.sees_all() {
            fresh::MAX_ROWS
        } else {
            0
        });
        let read = |run| async move {
            Ok::<_, Error>(
                runs::due(
                    &self.connection,
                    &run,
                    None,
                    fresh::SNAPSHOT_BYTES,
                    self.clock.now(),
                )
                .await?
                .map(|due| (run, due)),
            )
        };
        Ok(try_join_all(due_soon.into_iter().map(read))
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    /// `tenants` says which the batch needs to itself.
    async fn apply(
        &self,
        tenants: &BTreeMap<TenantId, bool>,
        mut batch: &mut [Box<dyn Queued>],
    ) -> Result<Noted> {
        let (dialect, mut noted) = (self.pool.dialect(), Noted::default());
        self.connection.script(&dialect.begin(tenants)).await?;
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
