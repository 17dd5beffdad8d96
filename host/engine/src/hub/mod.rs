//! Tells those who care that a commit has changed a run: this process's node, other
//! processes' nodes, callers who wait for one run, and those who watch them all.

pub mod fresh;
mod notice;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use tokio::sync::{broadcast, mpsc, watch};

pub use self::notice::Notice;
use crate::node::Waker;
use crate::store::NodeId;
use crate::{DataDir, RunKey, Status};

#[derive(Debug, Clone)]
pub struct Change {
    pub run: RunKey,
    /// If the change was to the run's status, or to what it waits for.
    pub status: Option<Status>,
    /// Whether a node should look at it.
    pub(crate) due: bool,
}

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
    /// Each says whether its run is known to have ended.
    waiters: Mutex<HashMap<RunKey, watch::Sender<bool>>>,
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
            waiters: Mutex::default(),
            watchers: broadcast::Sender::new(4096),
        })
    }

    pub fn committed(&self, changes: Vec<Change>) {
        let (waker, is_alone) = (self.waker(), self.others().is_empty());
        let mut for_others = false;
        for change in changes {
            if change.due {
                for_others |= !waker.as_ref().is_some_and(|waker| waker.wake(&change.run));
            }
            if let Some(status) = change.status {
                crate::monitor::status_changed(status);
                if !is_alone {
                    self.tell(Notice::Changed(status, change.run.clone()));
                }
                self.announce(status, change.run);
            }
        }
        if for_others {
            self.data.ring();
        }
    }

    fn announce(&self, status: Status, run: RunKey) {
        if let Some(waiters) = self
            .waiters
            .lock()
            .expect("no panic holds this lock")
            .get(&run)
        {
            waiters.send_replace(status.has_ended());
        }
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
                Notice::Changed(status, run) => self.announce(status, run),
            }
        }
    }

    pub fn waiter<'a>(&'a self, run: &'a RunKey) -> Waiter<'a> {
        let mut waiters = self.waiters.lock().expect("no panic holds this lock");
        let ended = waiters.entry(run.clone()).or_default().subscribe();
        Waiter {
            hub: self,
            run,
            ended,
        }
    }
}

pub(crate) struct Waiter<'a> {
    hub: &'a Hub,
    run: &'a RunKey,
    ended: watch::Receiver<bool>,
}

impl Waiter<'_> {
    pub async fn changed(&mut self, only_its_end: bool) {
        while self.ended.changed().await.is_ok() && only_its_end && !*self.ended.borrow() {}
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut waiters = self.hub.waiters.lock().expect("no panic holds this lock");
        // Let go under the lock, so that of two last waiters one sees that it is the last.
        self.ended = watch::channel(false).1;
        if waiters.get(self.run).is_some_and(watch::Sender::is_closed) {
            waiters.remove(self.run);
        }
    }
}
