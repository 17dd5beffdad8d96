//! Group commit: the changes that queue up during one transaction share the next, and its fsync.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{mpsc, oneshot};

use super::Write;
use super::checkpoint::Checkpoints;
use super::committer::Committer;
use super::db::{Connection, Dialect, Pool, closed};
use super::job::{self, Batch, Queued};
use crate::hub::Hub;
use crate::quotas::Meters;
use crate::{Clock, Error, Result};

const MAX_BATCH_WRITES: usize = 256;
const MAX_BATCH_BYTES: usize = 4 << 20;
/// The most that [`Queue::linger`] keeps commits apart, and that it waits for any one more write.
const LINGER: (Duration, Duration) = (Duration::from_millis(4), Duration::from_millis(1));
const NAP: Duration = Duration::from_micros(200);

enum Request {
    Write(Box<dyn Queued>),
    Close(oneshot::Sender<()>),
}

/// PostgreSQL has two queues, so that it and the node need not take turns. The writes that keep
/// to one run all go to the same, so that they cannot deadlock.
#[derive(Clone)]
pub struct Writer(Arc<[mpsc::Sender<Request>]>);

struct Queue {
    requests: mpsc::Receiver<Request>,
    committer: Committer,
    /// For SQLite with a thread of its own.
    checkpoints: Option<Checkpoints>,
    last_batch: Instant,
}

impl Writer {
    pub async fn start(
        pool: Pool,
        connection: Connection,
        clock: Arc<dyn Clock>,
        hub: Arc<Hub>,
        meters: Arc<Meters>,
    ) -> Result<Self> {
        let (runtime, mut second, mut log) = (Handle::current(), None, None);
        match &connection {
            // A runtime of one thread has chosen to do one thing at a time.
            _ if runtime.runtime_flavor() != RuntimeFlavor::MultiThread => {}
            Connection::Sqlite(sqlite) => pool.syncs().start(log.insert(sqlite.leave_syncs()?))?,
            Connection::Postgres(_) => second = Some(pool.connect_writer().await?),
        }
        let start = |connection| {
            let (sender, requests) = mpsc::channel(MAX_BATCH_WRITES * 4);
            let committer = Committer {
                id: match pool.dialect() {
                    Dialect::Sqlite => 0,
                    Dialect::Postgres => rand::random(),
                },
                pool: pool.clone(),
                connection,
                clock: clock.clone(),
                hub: hub.clone(),
                meters: meters.clone(),
            };
            let queue = Queue {
                requests,
                committer,
                checkpoints: log.clone().map(Checkpoints::new),
                last_batch: Instant::now(),
            };
            let (work, runtime) = (queue.serve(), runtime.clone());
            // SQLite's statements would stall a worker.
            if log.is_some() {
                std::thread::Builder::new()
                    .name("writer".to_owned())
                    .spawn(move || runtime.block_on(tokio::task::unconstrained(work)))
                    .map_err(Error::unavailable("start a thread"))?;
            } else {
                runtime.spawn(work);
            }
            Ok(sender)
        };
        let senders = [connection].into_iter().chain(second).map(start);
        senders.collect::<Result<_>>().map(Self)
    }

    pub async fn submit<W: Write>(&self, write: W) -> Result<W::Output> {
        let hash = |run| BuildHasherDefault::<DefaultHasher>::new().hash_one(run) as usize;
        let queue = &self.0[write.only_run().map_or(0, hash) % self.0.len()];
        let (job, answer) = job::new(write);
        _ = queue.send(Request::Write(job)).await;
        answer.await.map_err(|_| closed())?
    }

    /// Returns once what was submitted before has been answered.
    pub async fn close(&self) {
        for queue in &*self.0 {
            let (closing, closed) = oneshot::channel();
            _ = queue.send(Request::Close(closing)).await;
            _ = closed.await;
        }
    }
}

impl Queue {
    async fn serve(mut self) {
        let mut closing = None;
        while closing.is_none()
            && let Some(first) = self.next().await
        {
            self.linger().await;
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
                    next = self.requests.try_recv().ok();
                }
            }
            while !batch.is_empty() {
                batch = self.committer.commit_or_isolate(batch).await;
                if let Some(checkpoints) = &mut self.checkpoints {
                    let Committer {
                        pool, connection, ..
                    } = &self.committer;
                    checkpoints.after_commit(pool, connection).await;
                }
            }
        }
        let syncs = self.committer.pool.syncs().clone();
        drop(self);
        syncs.then(|| drop(closing));
        syncs.stop();
    }

    async fn next(&mut self) -> Option<Request> {
        while let Some(checkpoints) = &mut self.checkpoints
            && let Some(pause) = checkpoints.pause_wanted()
        {
            match tokio::time::timeout(pause, self.requests.recv()).await {
                Ok(request) => return request,
                Err(_) => checkpoints.in_pause(&self.committer.pool, &self.committer.connection),
            }
        }
        self.requests.recv().await
    }

    /// While more slices wait for a core than writes wait here, a commit would only add to them.
    /// A later one is larger, and costs each write less.
    async fn linger(&mut self) {
        let (slices, mut writes, mut grew_at) =
            (&self.committer.hub.waiting_slices, 1, Instant::now());
        loop {
            if writes <= self.requests.len() {
                (writes, grew_at) = (self.requests.len() + 1, Instant::now());
            }
            if slices.load(Ordering::Relaxed) <= writes
                || self.last_batch.elapsed() > LINGER.0
                || grew_at.elapsed() > LINGER.1
            {
                return self.last_batch = Instant::now();
            }
            // tokio's timers count whole milliseconds.
            match self.checkpoints {
                Some(_) => std::thread::sleep(NAP),
                None => tokio::time::sleep(NAP).await,
            }
        }
    }
}
