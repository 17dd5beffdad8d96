//! A node advances runs: it keeps the near timers, runs slices, and carries out what they commit.

mod advance;
mod agenda;
mod alarm;
mod allocator;
mod cluster;
mod cost;
mod dispatch;
mod egress;
mod http_client;
mod mailer;
mod observer;
mod priority;
mod schedule;
#[cfg(test)]
mod simulator;
mod slice;
mod stepper;
mod sweep;
mod threads;
mod triggers;
mod turns;
mod warm;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::BoxFuture;
use hibernal_snapshot::Limits;
use tokio::sync::{broadcast, mpsc};
use tokio::task::{JoinHandle, JoinSet};

use self::cluster::Membership;
pub use self::cost::Cost;
pub use self::http_client::choose_tls_provider;
pub use self::mailer::Mailer;
pub(crate) use self::observer::Observer;
use self::schedule::{Note, Scheduler};
#[cfg(test)]
pub(crate) use self::simulator::seam;
pub(crate) use self::slice::handover;
pub(crate) use self::stepper::{Outside, Stepper};
use self::threads::GuestThreads;
use self::warm::Warm;
use crate::data_dir::Claim;
use crate::{Awaited, Engine, Error, Grants, Name, Result, RunKey, Status, Time};

pub(crate) const GUEST_STACK_BYTES: usize = 8 << 20;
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
    /// Whether each slice gives an [`Update`], which wakes whoever watches.
    pub tells_advances: bool,
    /// How long finished runs, events that no run can still see, and unused versions stay. None is for ever.
    pub retention: Option<Duration>,
    /// For `hibernal test`.
    pub observer: Option<Arc<Observer>>,
}

impl NodeConfig {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            grants: Grants::default(),
            limits: Limits::default(),
            keep_warm: Duration::from_secs(60),
            mailer: None,
            tells_advances: true,
            retention: None,
            observer: None,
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
    lease: JoinSet<()>,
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

    /// It counts as that of a node with all the runs, until the rest is dropped.
    #[cfg(test)]
    pub fn of_nobody() -> (Self, impl Sized) {
        let ((notes, inbox), scope) = (mpsc::unbounded_channel(), Scope::All);
        (Self { scope, notes }, inbox)
    }

    pub fn sweep(&self) {
        _ = self.notes.send(Note::Sweep);
    }

    pub fn has_all(&self) -> bool {
        self.scope == Scope::All && !self.notes.is_closed()
    }
}

/// The right to advance a scope's runs, which no other process of the data folder then has.
pub struct Claimed {
    engine: Arc<Engine>,
    config: NodeConfig,
    claim: Claim,
    membership: Option<Membership>,
}

impl Claimed {
    /// Gives the node, and its updates from the first on.
    pub async fn start(self) -> Result<(Node, broadcast::Receiver<Update>)> {
        let Self {
            engine,
            config,
            claim,
            membership,
        } = self;
        let (notes, inbox) = mpsc::unbounded_channel();
        let (updates, watcher) = broadcast::channel(4096);
        let waker = Waker {
            scope: config.scope.clone(),
            notes: notes.clone(),
        };
        *engine.hub.waker.lock().expect("no panic holds this lock") = Some(waker);
        let shared = Shared::new(engine, config, notes, updates)?;
        let (mut chores, mut lease) = (JoinSet::new(), JoinSet::new());
        chores.spawn(
            shared
                .clone()
                .keep_up(|engine| Box::pin(engine.store.settle_accounts(engine.clock.now()))),
        );
        chores.spawn(
            shared
                .clone()
                .keep_up(|engine| Box::pin(engine.follow_key())),
        );
        if shared.config.scope == Scope::All {
            chores.spawn(shared.clone().fire_triggers());
            chores.spawn(shared.clone().prune());
        }
        if let Some(membership) = membership {
            lease.spawn(membership.keep(shared.clone()));
        }
        let scheduler = tokio::spawn(Scheduler::new(shared.clone(), claim)?.run(inbox));
        Ok((
            Node {
                shared,
                scheduler,
                chores,
                lease,
            },
            watcher,
        ))
    }
}

impl Node {
    pub async fn claim(engine: Arc<Engine>, config: NodeConfig) -> Result<Claimed> {
        let claim = engine.data.claim(&config.scope)?;
        let membership = match engine.store.is_shared() {
            true => Some(Membership::join(&engine, claim.place).await?),
            false => None,
        };
        Ok(Claimed {
            engine,
            config,
            claim,
            membership,
        })
    }

    /// Stops once no slice or request is under way. Dropping the node stops it at once, which is as safe.
    pub async fn finish(self) {
        self.finish_within(Duration::MAX).await;
    }

    /// What is still under way after this long is cut off. Other nodes then take over at once.
    pub async fn finish_within(mut self, patience: Duration) {
        self.shared
            .engine
            .hub
            .is_draining
            .store(true, Ordering::Relaxed);
        self.chores.abort_all();
        _ = self.shared.notes.send(Note::Finish);
        _ = tokio::time::timeout(patience, &mut self.scheduler).await;
        self.scheduler.abort();
        if !self.lease.is_empty() {
            self.lease.shutdown().await;
            let engine = &self.shared.engine;
            _ = engine.store.leave(engine.hub.node).await;
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.scheduler.abort();
    }
}

impl Shared {
    fn new(
        engine: Arc<Engine>,
        config: NodeConfig,
        notes: mpsc::UnboundedSender<Note>,
        updates: broadcast::Sender<Update>,
    ) -> Result<Arc<Self>> {
        cost::IS_WANTED.fetch_or(config.tells_advances, Ordering::Relaxed);
        Ok(Arc::new(Self {
            guest_threads: GuestThreads::start(
                if engine.store.is_shared() { 2 } else { 1 },
                engine.hub.waiting_slices.clone(),
            )?,
            engine,
            warm: Warm::default(),
            config: Arc::new(config),
            dispatcher: dispatch::Dispatcher::default(),
            notes,
            updates,
        }))
    }

    /// Does a chore by which this node learns what others have changed.
    async fn keep_up(self: Arc<Self>, chore: for<'a> fn(&'a Engine) -> BoxFuture<'a, Result<()>>) {
        loop {
            tokio::time::sleep(crate::quotas::FRESH_FOR).await;
            if let Err(error) = chore(&self.engine).await {
                self.report(error);
            }
        }
    }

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
        crate::monitor::node_had_trouble();
        _ = self.updates.send(Update::Trouble(error));
    }
}
