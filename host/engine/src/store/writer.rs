//! Group commit: the changes that queue up during one transaction share the next, and its fsync.

use std::pin::Pin;

use sqlx::{AnyConnection, AnyPool};
use tokio::sync::{mpsc, oneshot};

use super::dialect::Dialect;
use crate::{Code, Error, Result};

const MAX_BATCH_WRITES: usize = 256;
const MAX_BATCH_BYTES: usize = 4 << 20;

/// A change to the database.
///
/// It may be applied again after a rollback. One that does not apply, such as a stale
/// commit, says so in its output and changes nothing; an error is the database's own.
pub trait Write: Send + Sync + 'static {
    type Output: Send + 'static;

    fn apply(
        &self,
        tx: &mut AnyConnection,
    ) -> impl Future<Output = sqlx::Result<Self::Output>> + Send;

    /// Roughly, where it can be large.
    fn bytes(&self) -> usize {
        0
    }
}

trait Queued: Send {
    fn bytes(&self) -> usize;
    fn apply<'a>(
        &'a mut self,
        tx: &'a mut AnyConnection,
    ) -> Pin<Box<dyn Future<Output = sqlx::Result<()>> + Send + 'a>>;
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Job<W: Write> {
    write: W,
    output: Option<W::Output>,
    reply: oneshot::Sender<Result<W::Output>>,
}

impl<W: Write> Queued for Job<W> {
    fn bytes(&self) -> usize {
        self.write.bytes()
    }

    fn apply<'a>(
        &'a mut self,
        tx: &'a mut AnyConnection,
    ) -> Pin<Box<dyn Future<Output = sqlx::Result<()>> + Send + 'a>> {
        Box::pin(async move {
            self.output = Some(self.write.apply(tx).await?);
            Ok(())
        })
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let Self { reply, output, .. } = *self;
        _ = reply.send(committed.map(|()| output.expect("applied before the commit")));
    }
}

#[derive(Clone)]
pub struct Writer(mpsc::Sender<Box<dyn Queued>>);

impl Writer {
    pub fn start(dialect: Dialect, pool: AnyPool) -> Self {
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
                commit(dialect, &pool, batch).await;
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

/// A write that the database rejects fails alone. A failed commit fails them all, and is
/// not tried again here, since it may have happened all the same.
async fn commit(dialect: Dialect, pool: &AnyPool, mut batch: Vec<Box<dyn Queued>>) {
    let outcome = 'again: loop {
        let mut tx = match pool.begin_with(dialect.begin()).await {
            Ok(tx) => tx,
            Err(error) => break Err(error),
        };
        for position in 0..batch.len() {
            if let Err(error) = batch[position].apply(&mut tx).await {
                // SQLite rolls back by itself when the disk is full, and then refuses to again.
                _ = tx.rollback().await;
                batch.remove(position).answer(Err(error.into()));
                continue 'again;
            }
        }
        break tx.commit().await;
    };
    let outcome = outcome.map_err(Error::from);
    batch
        .into_iter()
        .for_each(|job| job.answer(outcome.clone()));
}
