//! Group commit: the changes that queue up during one transaction share the next, and its fsync.

use std::collections::{BTreeMap, HashSet};
use std::pin::Pin;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{mpsc, oneshot};

use super::db::{Connection, Dialect, Pool, closed};
use super::{NodeId, refusable};
use crate::hub::Hub;
use crate::{Change, Clock, Error, Name, Result, RunKey, Status, TenantId, Time};

const MAX_BATCH_WRITES: usize = 256;
const MAX_BATCH_BYTES: usize = 4 << 20;

/// A change to the database.
///
/// It may be applied again after a rollback. If it refuses, it does so before it has
/// changed anything, since the rest of its batch goes on.
pub trait Write: Send + Sync + 'static {
    type Output: Send + 'static;

    /// No other node writes for this tenant meanwhile, so what the write reads stays true.
    fn tenant(&self) -> TenantId;

    fn apply(&self, tx: &mut Tx<'_>) -> impl Future<Output = Result<Self::Output>> + Send;

    /// The run, if that run's row lock is all that the write needs. Such writes go on side by side.
    fn only_run(&self) -> Option<&Name> {
        None
    }

    /// Roughly, where it can be large.
    fn bytes(&self) -> usize {
        0
    }
}

pub struct Tx<'a> {
    connection: &'a Connection,
    changes: Vec<Change>,
    /// Read as each write begins, so that times are in the order of the writes.
    pub now: Time,
    /// This process.
    pub node: NodeId,
}

impl<'a> Tx<'a> {
    pub(super) fn db(&self) -> &'a Connection {
        self.connection
    }

    /// Announced once the transaction has committed.
    pub(super) fn changed(&mut self, run: &RunKey, status: Option<Status>, due: bool) {
        self.changes.push(Change {
            run: run.clone(),
            status,
            due,
        });
    }
}

type Applying<'a> = Pin<Box<dyn Future<Output = Result<Vec<Change>>> + Send + 'a>>;
type Batch = Vec<Box<dyn Queued>>;

trait Queued: Send {
    fn bytes(&self) -> usize;
    fn reach(&self) -> (TenantId, Option<&Name>);
    fn apply<'a>(&'a mut self, tx: Tx<'a>) -> Applying<'a>;
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Job<W: Write> {
    write: W,
    output: Option<Result<W::Output>>,
    reply: oneshot::Sender<Result<W::Output>>,
}

impl<W: Write> Queued for Job<W> {
    fn bytes(&self) -> usize {
        self.write.bytes()
    }

    fn reach(&self) -> (TenantId, Option<&Name>) {
        (self.write.tenant(), self.write.only_run())
    }

    fn apply<'a>(&'a mut self, mut tx: Tx<'a>) -> Applying<'a> {
        Box::pin(async move {
            self.output = Some(refusable(self.write.apply(&mut tx).await)?);
            Ok(tx.changes)
        })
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
}

impl Writer {
    pub fn start(
        pool: Pool,
        connection: Connection,
        clock: Arc<dyn Clock>,
        hub: Arc<Hub>,
    ) -> Result<Self> {
        let (runtime, blocks) = (Handle::current(), pool.dialect() == Dialect::Sqlite);
        let (sender, queue) = mpsc::channel(MAX_BATCH_WRITES * 4);
        let work = Committer {
            pool,
            connection,
            clock,
            hub,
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
        let mut closing = None;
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
            if !batch.is_empty() {
                self.commit_or_isolate(batch).await;
            }
        }
        drop(self);
    }

    /// If the database rejects a write, each is tried once more alone. That also gets past a
    /// deadlock or a lost connection. A failed commit is not tried again, since it may have happened.
    async fn commit_or_isolate(&mut self, mut batch: Batch) {
        if let Ok(committed) = self.commit(&mut batch).await {
            return batch
                .into_iter()
                .for_each(|job| job.answer(committed.clone()));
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
            job.answer(committed);
        }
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
        let committed = match self.apply(batch).await {
            Ok(changes) => {
                Ok((self.connection.script("COMMIT").await).map(|()| self.hub.committed(changes)))
            }
            Err(error) => Err(error),
        };
        if matches!(committed, Ok(Ok(()))) {
            crate::monitor::transaction_committed(batch.len(), began.elapsed());
        } else {
            // SQLite rolls back by itself when the disk is full, and then refuses to again.
            _ = self.connection.script("ROLLBACK").await;
        }
        committed
    }

    async fn apply(&self, mut batch: &mut [Box<dyn Queued>]) -> Result<Vec<Change>> {
        let (mut tenants, mut changes) = (BTreeMap::new(), Vec::new());
        for (tenant, run) in batch.iter().map(|job| job.reach()) {
            *tenants.entry(tenant).or_default() |= run.is_none();
        }
        let dialect = self.pool.dialect();
        self.connection.script(&dialect.begin(&tenants)).await?;
        while !batch.is_empty() {
            // SQLite has no round trips to share, and must not be given a statement after one that failed.
            let count = match dialect {
                Dialect::Sqlite => 1,
                Dialect::Postgres => count_independent(batch).max(1),
            };
            let together = batch.split_off_mut(..count).expect("there are that many");
            let applying = together.iter_mut().map(|job| {
                job.apply(Tx {
                    connection: &self.connection,
                    changes: Vec::new(),
                    now: self.clock.now(),
                    node: self.hub.node,
                })
            });
            for applied in join_all(Vec::from_iter(applying)).await {
                changes.extend(applied?);
            }
        }
        Ok(changes)
    }
}

/// How many of the first writes each need only a run of their own.
fn count_independent(batch: &[Box<dyn Queued>]) -> usize {
    let mut runs = HashSet::new();
    (batch.iter().map(|job| job.reach()))
        .take_while(|reach| reach.1.is_some() && runs.insert(*reach))
        .count()
}
