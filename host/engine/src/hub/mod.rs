//! Tells those who care that a commit has changed a run: this process's node, other
//! processes' nodes, callers who wait for one run, and those who watch them all.

pub mod fresh;
mod notice;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use tokio::sync::{broadcast, mpsc, watch};

pub use self::notice::Notice;
use crate::node::Waker;
use crate::store::NodeId;
use crate::{DataDir, RunDetail, RunKey, Status};

#[derive(Debug, Clone)]
pub struct Change {
    pub run: RunKey,
    /// If the change was to the run's status, or to what it waits for.
    pub status: Option<Status>,
    /// Whether a node should look at it.
    pub(crate) due: bool,
}

/// By run, and by whether they wait only for its end. Those may be given the run as it ended.
type Waiters = HashMap<(RunKey, bool), watch::Sender<Option<RunDetail>>>;

pub(crate) struct Hub {
    /// This process.
    pub node: NodeId,
    pub fresh: fresh::Fresh,
    data: DataDir,
    /// Set once this process is a node of a PostgreSQL database.
    to_others: OnceLock<mpsc::Sender<Notice>>,
    others: Mutex<Vec<NodeId>>,
    pub waker: Mutex<Option<Waker>>,
    pub is_draining: AtomicBool,
    /// How many slices wait for a thread.
    pub waiting_slices: Arc<AtomicUsize>,
    waiters: Mutex<Waiters>,
    pub watchers: broadcast::Sender<Change>,
}

impl Hub {
    pub fn new(data: DataDir) -> Arc<Self> {
        Arc::new(Self {
            node: NodeId::random(),
            fresh: fresh::Fresh::default(),
            data,
            to_others: OnceLock::new(),
            others: Mutex::default(),
            waker: Mutex::default(),
            is_draining: AtomicBool::new(false),
            waiting_slices: Arc::default(),
            waiters: Mutex::default(),
            watchers: broadcast::Sender::new(4096),
        })
    }

    /// A node need not wait for the disk, since all that a slice does is commit.
    pub fn committed(&self, changes: &[Change]) {
        let (waker, mut for_others) = (self.waker(), false);
        for change in changes.iter().filter(|change| change.due) {
            for_others |= !waker.as_ref().is_some_and(|waker| waker.wake(&change.run));
        }
        if for_others {
            self.data.ring();
        }
    }

    /// The runs that these changes ended, and whose end a caller of this process waits for.
    pub fn awaited_ends(&self, changes: &[Change]) -> Vec<RunKey> {
        let waiters = self.waiters();
        (changes.iter())
            .filter(|change| change.status.is_some_and(Status::has_ended))
            .map(|change| change.run.clone())
            .filter(|run| waiters.contains_key(&(run.clone(), true)))
            .collect()
    }

    pub fn synced(&self, changes: Vec<Change>, ended: Vec<(RunKey, RunDetail)>) {
        let (is_alone, mut ended) = (self.others().is_empty(), HashMap::<_, _>::from_iter(ended));
        for Change { run, status, .. } in changes {
            let Some(status) = status else { continue };
            crate::monitor::status_changed(status);
            if !is_alone {
                self.tell(Notice::Changed(status, run.clone()));
            }
            let detail = status.has_ended().then(|| ended.remove(&run));
            self.announce(status, run, detail.flatten());
        }
    }

    fn announce(&self, status: Status, run: RunKey, detail: Option<RunDetail>) {
        let waiters = self.waiters();
        if let Some(waiting) = waiters.get(&(run.clone(), false)) {
            waiting.send_replace(None);
        }
        if status.has_ended()
            && let Some(waiting) = waiters.get(&(run.clone(), true))
        {
            waiting.send_replace(detail);
        }
        drop(waiters);
        if self.watchers.receiver_count() > 0 {
            _ = self.watchers.send(Change {
                run,
                status: Some(status),
                due: false,
            });
        }
    }

    fn waker(&self) -> Option<Waker> {
        self.waker.lock().expect("no panic holds this lock").clone()
    }

    /// Whether this process makes, or is told of, the commits of all slices.
    pub fn sees_all(&self) -> bool {
        self.waker().is_some_and(|waker| waker.has_all())
    }

    pub fn join(&self, to_others: mpsc::Sender<Notice>) {
        _ = self.to_others.set(to_others);
    }

    /// What this process's claims are marked with.
    pub fn claimant(&self) -> NodeId {
        self.to_others.get().map_or(NodeId::NONE, |_| self.node)
    }

    /// The other nodes that were alive at the last look.
    pub fn others(&self) -> MutexGuard<'_, Vec<NodeId>> {
        self.others.lock().expect("no panic holds this lock")
    }

    /// What a node that has gone had claimed is looked for at once.
    pub fn set_others(&self, others: Vec<NodeId>) {
        let before = std::mem::replace(&mut *self.others(), others.clone());
        if before.iter().any(|node| !others.contains(node)) {
            self.waker().inspect(Waker::sweep);
        }
    }

    /// A hint only, so it is dropped if too many wait.
    pub fn tell(&self, notice: Notice) {
        _ = self.to_others.get().map(|others| others.try_send(notice));
    }

    pub fn heard(&self, payload: &str) {
        let Some((sender, notices)) =
            Notice::unpack(payload).filter(|(sender, _)| *sender != self.node)
        else {
            return;
        };
        for notice in notices {
            match notice {
                Notice::Here => self.others().push(sender),
                Notice::Wake(node, run) if node == self.node => {
                    _ = self.waker().map(|waker| waker.wake(&run))
                }
                Notice::Wake(..) => {}
                Notice::Changed(status, run) => self.announce(status, run, None),
            }
        }
    }

    fn waiters(&self) -> MutexGuard<'_, Waiters> {
        self.waiters.lock().expect("no panic holds this lock")
    }

    pub fn waiter(&self, run: &RunKey, only_its_end: bool) -> Waiter<'_> {
        let key = (run.clone(), only_its_end);
        let changes = self.waiters().entry(key.clone()).or_default().subscribe();
        Waiter {
            hub: self,
            key,
            changes: Some(changes),
        }
    }
}

pub(crate) struct Waiter<'a> {
    hub: &'a Hub,
    key: (RunKey, bool),
    changes: Option<watch::Receiver<Option<RunDetail>>>,
}

impl Waiter<'_> {
    /// Returns at a change, or at the deadline. Gives the run if it has ended and its commit read it.
    pub async fn changed(&mut self, deadline: tokio::time::Instant) -> Option<RunDetail> {
        let changes = self.changes.as_mut().expect("taken only by drop");
        tokio::time::timeout_at(deadline, changes.changed())
            .await
            .ok()?
            .ok()?;
        changes
            .borrow()
            .clone()
            .filter(|detail| detail.run.status.has_ended())
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut waiters = self.hub.waiters();
        // Let go under the lock, so that of two last waiters one sees that it is the last.
        self.changes = None;
        if waiters.get(&self.key).is_some_and(watch::Sender::is_closed) {
            waiters.remove(&self.key);
        }
    }
}
