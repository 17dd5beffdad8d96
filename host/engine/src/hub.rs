//! Tells those who care that a commit has changed a run: this process's node, other
//! processes' nodes, callers who wait for one run, and those who watch them all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{broadcast, watch};

use crate::node::Waker;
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
    data: DataDir,
    pub waker: Mutex<Option<Waker>>,
    /// Each says whether its run is known to have ended.
    waiters: Mutex<HashMap<RunKey, watch::Sender<bool>>>,
    pub watchers: broadcast::Sender<Change>,
}

impl Hub {
    pub fn new(data: DataDir) -> Arc<Self> {
        Arc::new(Self {
            data,
            waker: Mutex::default(),
            waiters: Mutex::default(),
            watchers: broadcast::Sender::new(4096),
        })
    }

    pub fn committed(&self, changes: Vec<Change>) {
        let waker = self.waker.lock().expect("no panic holds this lock").clone();
        let mut for_others = false;
        for change in changes {
            if change.due {
                for_others |= !waker.as_ref().is_some_and(|waker| waker.wake(&change.run));
            }
            if let Some(status) = change.status {
                if let Some(waiters) = self
                    .waiters
                    .lock()
                    .expect("no panic holds this lock")
                    .get(&change.run)
                {
                    waiters.send_replace(status.has_ended());
                }
                _ = self.watchers.send(change);
            }
        }
        if for_others {
            self.data.ring();
        }
    }

    /// Whether this process's node has all the runs, so that no other commits their slices.
    pub fn sees_all(&self) -> bool {
        self.waker
            .lock()
            .expect("no panic holds this lock")
            .as_ref()
            .is_some_and(Waker::has_all)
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
