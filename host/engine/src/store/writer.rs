//! Group commit: the changes that queue up during one transaction share the next, and its fsync.

use std::pin::Pin;
use std::sync::Arc;

use sqlx::{AnyConnection, AnyPool};
use tokio::sync::{mpsc, oneshot};

use super::dialect::Dialect;
use super::refusable;
use crate::hub::Hub;
use crate::{Change, Clock, Code, Error, Result, RunKey, Status, Time};

const MAX_BATCH_WRITES: usize = 256;
const MAX_BATCH_BYTES: usize = 4 << 20;

/// A change to the database.
///
/// It may be applied again after a rollback. If it refuses, it does so before it has
/// changed anything, since the rest of its batch goes on.
pub trait Write: Send + Sync + 'static {
    type Output: Send + 'static;

    fn apply(&self, tx: &mut Tx<'_>) -> impl Future<Output = Result<Self::Output>> + Send;

    /// Roughly, where it can be large.
    fn bytes(&self) -> usize {
        0
    }
}

pub struct Tx<'a> {
    connection: &'a mut AnyConnection,
    changes: &'a mut Vec<Change>,
    /// Read as each write begins, so that times are in the order of the writes.
    pub now: Time,
}

impl Tx<'_> {
    pub(super) fn db(&mut self) -> &mut AnyConnection {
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

type Applying<'a> = Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>>;

trait Queued: Send {
    fn bytes(&self) -> usize;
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

    fn apply<'a>(&'a mut self, mut tx: Tx<'a>) -> Applying<'a> {
        Box::pin(async move {
            self.output = Some(refusable(self.write.apply(&mut tx).await)?);
            Ok(())
        })
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let Self { reply, output, .. } = *self;
        _ = reply.send(committed.and_then(|()| output.expect("applied before the commit")));
    }
}

#[derive(Clone)]
pub struct Writer(mpsc::Sender<Box<dyn Queued>>);

struct Committer {
    dialect: Dialect,
    pool: AnyPool,
    clock: Arc<dyn Clock>,
    hub: Arc<Hub>,
}

impl Writer {
    pub fn start(dialect: Dialect, pool: AnyPool, clock: Arc<dyn Clock>, hub: Arc<Hub>) -> Self {
        let committer = Committer {
            dialect,
            pool,
            clock,
            hub,
        };
        let (sender, mut queue) = mpsc::channel::<Box<dyn Queued>>(MAX_BATCH_WRITES * 4);
        tokio::spawn(async move {
            while let Some(first) = queue.recv().await {
                let (mut bytes, mut batch) = (first.bytes(), vec![first]);
                while bytes < MAX_BATCH_BYTES
                    && batch.len() < MAX_BATCH_WRITES
                    && let Ok(next) = queue.try_recv()
                {
                    bytes += next.bytes();
                    batch.push(next);
                }
                committer.commit(batch).await;
            }
        });
        Self(sender)
    }

    pub async fn submit<W: Write>(&self, write: W) -> Result<W::Output> {
        let (reply, answer) = oneshot::channel();
        _ = self
            .0
            .send(Box::new(Job {
                write,
                output: None,
                reply,
            }))
            .await;
        answer
            .await
            .map_err(|_| Code::Unavailable.error("the store has closed"))?
    }
}

impl Committer {
    /// A write that the database rejects fails alone. A failed commit fails them all, and is
    /// not tried again here, since it may have happened all the same.
    async fn commit(&self, mut batch: Vec<Box<dyn Queued>>) {
        let outcome = 'again: loop {
            let mut changes = Vec::new();
            let mut transaction = match self.pool.begin_with(self.dialect.begin()).await {
                Ok(transaction) => transaction,
                Err(error) => break Err(error),
            };
            for position in 0..batch.len() {
                let tx = Tx {
                    connection: &mut transaction,
                    changes: &mut changes,
                    now: self.clock.now(),
                };
                if let Err(error) = batch[position].apply(tx).await {
                    // SQLite rolls back by itself when the disk is full, and then refuses to again.
                    _ = transaction.rollback().await;
                    batch.remove(position).answer(Err(error));
                    continue 'again;
                }
            }
            break transaction
                .commit()
                .await
                .map(|()| self.hub.committed(changes));
        };
        let outcome = outcome.map_err(Error::from);
        batch
            .into_iter()
            .for_each(|job| job.answer(outcome.clone()));
    }
}
