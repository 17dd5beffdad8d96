//! A node advances runs: it keeps the near timers, runs slices, and carries out what they commit.

mod advance;
mod allocator;
mod cost;
mod dispatch;
mod http_client;
mod mailer;
mod schedule;
mod slice;
mod triggers;
mod warm;

use std::sync::Arc;
use std::time::Duration;

use hibernal_snapshot::Limits;
use tokio::sync::{broadcast, mpsc};
use tokio::task::{JoinHandle, JoinSet};

pub use self::cost::Cost;
pub use self::http_client::choose_tls_provider;
pub use self::mailer::Mailer;
use self::schedule::{Note, Scheduler};
use self::warm::Warm;
use crate::data_dir::Claim;
use crate::{Awaited, Engine, Error, Grants, Name, Result, RunKey, Status, Time};

pub(crate) const GUEST_STACK_BYTES: usize = 8 << 20;
/// A guest's stack, and room for the host's functions on top of it.
const THREAD_STACK_BYTES: usize = GUEST_STACK_BYTES + (4 << 20);
/// Far more than there are cores, so that the kernel shares those out when some guests compute for long.
const GUEST_THREADS: usize = 64;
const PRUNE_EVERY: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(100)..=Duration::from_secs(10 * 60);

/// Which runs a node advances.
#[derive(Debug, Clone, PartialEq)]
pub enum Scope {
    All,
    /// One run and its descendants.
    Run(RunKey),
}

impl Scope {
    fn includes(&self, run: &RunKey, root: Option<&Name>) -> bool {
        match self {
            Self::All => true,
            Self::Run(top) => top == run || (top.tenant == run.tenant && Some(&top.id) == root),
        }
    }
}

#[derive(Debug, Clone)]
pub struct NodeConfig {
    pub scope: Scope,
    /// For every run, beside its workflow's own.
    pub grants: Grants,
    pub limits: Limits,
    /// How long a parked instance may stay in memory, to spare its restore. It is saved either way.
    pub keep_warm: Duration,
    pub mailer: Option<Mailer>,
    /// How long finished runs, events that no run can still see, and unused versions stay. None is for ever.
    pub retention: Option<Duration>,
}

impl NodeConfig {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            grants: Grants::default(),
            limits: Limits::default(),
            keep_warm: Duration::from_secs(60),
            mailer: None,
            retention: None,
        }
    }
}

/// What a node tells those who watch it.
#[derive(Debug, Clone)]
pub enum Update {
    /// A slice has committed.
    Advanced {
        run: RunKey,
        status: Status,
        /// The number of the run's last journal entry.
        last_entry: i64,
        park: Option<Park>,
    },
    /// The node failed, not the run. It tries again shortly.
    Trouble(Error),
}

#[derive(Debug, Clone)]
pub struct Park {
    pub at: Time,
    pub waiting_for: Vec<Awaited>,
    pub written_bytes: usize,
    /// False if the instance has been dropped.
    pub kept_warm: bool,
    pub cost: Cost,
}

pub struct Node {
    shared: Arc<Shared>,
    scheduler: JoinHandle<()>,
    /// Triggers and retention, which only a node that has all the runs sees to.
    chores: JoinSet<()>,
}

struct Shared {
    engine: Arc<Engine>,
    config: Arc<NodeConfig>,
    warm: Warm,
    guest_threads: GuestThreads,
    dispatcher: dispatch::Dispatcher,
    notes: mpsc::UnboundedSender<Note>,
    updates: broadcast::Sender<Update>,
}

/// Tells a node in this process that a run may be due.
#[derive(Clone)]
pub(crate) struct Waker {
    scope: Scope,
    notes: mpsc::UnboundedSender<Note>,
}

impl Waker {
    /// False if the run may be another node's.
    pub fn wake(&self, run: &RunKey) -> bool {
        self.notes.send(Note::Wake(run.clone())).is_ok() && self.scope.includes(run, None)
    }

    pub fn has_all(&self) -> bool {
        self.scope == Scope::All && !self.notes.is_closed()
    }
}

/// The right to advance a scope's runs, which no other process then has.
pub struct Claimed {
    engine: Arc<Engine>,
    config: NodeConfig,
    claim: Claim,
}

impl Claimed {
    /// Gives the node, and its updates from the first on.
    pub async fn start(self) -> Result<(Node, broadcast::Receiver<Update>)> {
        let Self {
            engine,
            config,
            claim,
        } = self;
        // With the claim held, these can only be from a node that has died.
        let interrupted = engine.store.unanswered(&config.scope).await?;
        let (notes, inbox) = mpsc::unbounded_channel();
        let (updates, watcher) = broadcast::channel(4096);
        let waker = Waker {
            scope: config.scope.clone(),
            notes: notes.clone(),
        };
        *engine.hub.waker.lock().expect("no panic holds this lock") = Some(waker);
        let shared = Arc::new(Shared {
            engine,
            warm: Warm::default(),
            config: Arc::new(config),
            guest_threads: GuestThreads::start()?,
            dispatcher: dispatch::Dispatcher::default(),
            notes,
            updates,
        });
        let mut chores = JoinSet::new();
        if shared.config.scope == Scope::All {
            chores.spawn(shared.clone().fire_triggers());
            chores.spawn(shared.clone().prune());
        }
        let scheduler = Scheduler::new(shared.clone(), claim);
        let scheduler = tokio::spawn(scheduler.run(inbox, interrupted));
        Ok((
            Node {
                shared,
                scheduler,
                chores,
            },
            watcher,
        ))
    }
}

impl Node {
    pub async fn claim(engine: Arc<Engine>, config: NodeConfig) -> Result<Claimed> {
        Ok(Claimed {
            claim: engine.data.claim(&config.scope)?,
            engine,
            config,
        })
    }

    /// Stops once no slice or request is under way. Dropping the node stops it at once, which is as safe.
    pub async fn finish(mut self) {
        self.chores.abort_all();
        _ = self.shared.notes.send(Note::Finish);
        _ = (&mut self.scheduler).await;
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.scheduler.abort();
    }
}

impl Shared {
    async fn prune(self: Arc<Self>) {
        let Some(retention) = self.config.retention else {
            return;
        };
        loop {
            tokio::time::sleep((retention / 10).clamp(*PRUNE_EVERY.start(), *PRUNE_EVERY.end()))
                .await;
            let now = self.engine.clock.now();
            match self.engine.store.prune(now.minus(retention), now).await {
                Ok(programs) => programs
                    .iter()
                    .for_each(|digest| self.engine.data.remove_compiled(digest)),
                Err(error) => self.report(error),
            }
        }
    }

    fn report(&self, error: Error) {
        _ = self.updates.send(Update::Trouble(error));
    }
}

/// A tokio runtime of which only the blocking pool is used, for its stack size.
struct GuestThreads(Option<tokio::runtime::Runtime>);

impl GuestThreads {
    fn start() -> Result<Self> {
        tokio::runtime::Builder::new_current_thread()
            .thread_name("guest")
            .thread_stack_size(THREAD_STACK_BYTES)
            .max_blocking_threads(GUEST_THREADS)
            .build()
            .map(|runtime| Self(Some(runtime)))
            .map_err(Error::unavailable("start threads"))
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let runtime = self.0.as_ref().expect("taken only by drop");
        runtime
            .spawn_blocking(work)
            .await
            .map_err(Error::unavailable("run a slice"))?
    }
}

impl Drop for GuestThreads {
    fn drop(&mut self) {
        self.0.take().expect("dropped once").shutdown_background();
    }
}
