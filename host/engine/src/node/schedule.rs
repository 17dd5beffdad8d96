//! Decides which runs to advance, and when.
//!
//! The database is the truth. This holds a window of its earliest wake-ups, sleeps until
//! the first, and is told of changes. A wrong entry costs only a look at the run's row,
//! and a sweep finds whatever it was not told of.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::{Scope, Shared};
use crate::data_dir::Claim;
use crate::store::Outgoing;
use crate::{RunKey, Time};

const MAX_ACTIVE_RUNS: usize = 256;
/// Larger than the above, since active runs are still due in the database.
const WINDOW: usize = 1024;
const SWEEP_EVERY: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub enum Note {
    Wake(RunKey),
    Finish,
}

enum Done {
    Slice {
        run: RunKey,
        wake_at: Option<Time>,
        requests: Vec<Outgoing>,
    },
    Request(RunKey),
}

pub struct Scheduler {
    shared: Arc<Shared>,
    claim: Claim,
    window: Window,
    /// True for one that was woken since its slice began.
    active: HashMap<RunKey, bool>,
    tasks: JoinSet<Done>,
    next_sweep: Instant,
}

impl Scheduler {
    pub fn new(shared: Arc<Shared>, claim: Claim) -> Self {
        Self {
            shared,
            claim,
            window: Window::default(),
            active: HashMap::new(),
            tasks: JoinSet::new(),
            next_sweep: Instant::now(),
        }
    }

    pub async fn run(
        mut self,
        mut notes: mpsc::UnboundedReceiver<Note>,
        interrupted: Vec<Outgoing>,
    ) {
        self.dispatch(interrupted, true);
        let (clock, mut finishing, mut rings) = (self.shared.engine.clock.clone(), false, [0; 256]);
        while !(finishing && self.tasks.is_empty()) {
            if Instant::now() >= self.next_sweep || self.window.has_run_dry() {
                self.sweep().await;
            }
            if !finishing {
                if self.tasks.is_empty()
                    && notes.is_empty()
                    && let Some(first) = self.window.first()
                {
                    clock.idle_until(first);
                }
                self.start_due(clock.now());
            }
            let next_timer = self
                .window
                .first()
                .filter(|_| !finishing && self.active.len() < MAX_ACTIVE_RUNS);
            let next_timer =
                next_timer.map(|time| Instant::now() + time.since(clock.now()).min(SWEEP_EVERY));
            tokio::select! {
                Some(done) = self.tasks.join_next() => self.finished(done.expect("tasks catch their failures")),
                Some(note) = notes.recv() => match note {
                    Note::Wake(run) => self.wake(run),
                    Note::Finish => finishing = true,
                },
                _ = self.claim.doorbell.read(&mut rings) => self.next_sweep = Instant::now(),
                () = sleep_until(next_timer.map_or(self.next_sweep, |timer| timer.min(self.next_sweep))) => {}
            }
        }
        if let Scope::Run(run) = &self.shared.config.scope
            && self
                .shared
                .engine
                .run(run)
                .await
                .is_ok_and(|found| found.run.status.has_ended())
        {
            self.claim.remove();
        }
    }

    async fn sweep(&mut self) {
        self.next_sweep = Instant::now() + SWEEP_EVERY;
        self.shared.warm.drop_idle(self.shared.config.keep_warm);
        let wakes = self
            .shared
            .engine
            .store
            .next_wakes(&self.shared.config.scope, WINDOW)
            .await;
        let wakes = wakes
            .map_err(|error| self.shared.report(error))
            .unwrap_or_default();
        self.window.horizon = wakes.get(WINDOW - 1).map(|(time, _)| *time);
        for (time, run) in wakes {
            match self.active.get_mut(&run) {
                Some(woken) => *woken = true,
                None => self.window.insert(time, run),
            }
        }
    }

    fn wake(&mut self, run: RunKey) {
        match self.active.get_mut(&run) {
            Some(woken) => *woken = true,
            None => self.window.insert(self.shared.engine.clock.now(), run),
        }
    }

    fn start_due(&mut self, now: Time) {
        while self.active.len() < MAX_ACTIVE_RUNS
            && let Some(run) = self.window.pop_due(now)
        {
            self.active.insert(run.clone(), false);
            let shared = self.shared.clone();
            self.tasks.spawn(async move {
                let (wake_at, requests) = match shared.advance(&run).await {
                    Ok(advanced) => advanced,
                    Err(error) => {
                        shared.report(error);
                        tokio::time::sleep(RETRY_AFTER).await;
                        (Some(now), Vec::new())
                    }
                };
                Done::Slice {
                    run,
                    wake_at,
                    requests,
                }
            });
        }
    }

    fn dispatch(&mut self, requests: Vec<Outgoing>, interrupted: bool) {
        for request in requests {
            let (run, sending) = (request.run.clone(), self.shared.send(request, interrupted));
            self.tasks.spawn(async move {
                sending.await;
                Done::Request(run)
            });
        }
    }

    fn finished(&mut self, done: Done) {
        match done {
            // Its commit has told the hub, whose note may be behind this. Time must not be skipped before it.
            Done::Request(run) => self.wake(run),
            Done::Slice {
                run,
                wake_at,
                requests,
            } => {
                self.dispatch(requests, false);
                if self.active.remove(&run) == Some(true) {
                    self.wake(run);
                } else if let Some(time) = wake_at {
                    self.window.insert(time, run);
                }
            }
        }
    }
}

#[derive(Default)]
struct Window {
    by_time: BTreeSet<(Time, RunKey)>,
    by_run: HashMap<RunKey, Time>,
    /// If set, the database has wake-ups from this time on that are not held here.
    horizon: Option<Time>,
}

impl Window {
    fn first(&self) -> Option<Time> {
        self.by_time.first().map(|(time, _)| *time)
    }

    fn has_run_dry(&self) -> bool {
        self.horizon
            .is_some_and(|horizon| self.first().is_none_or(|first| first > horizon))
    }

    /// Keeps the earlier of a run's two times.
    fn insert(&mut self, time: Time, run: RunKey) {
        match self.by_run.get(&run) {
            Some(&held) if held <= time => return,
            Some(&held) => _ = self.by_time.remove(&(held, run.clone())),
            None => {}
        }
        self.by_run.insert(run.clone(), time);
        self.by_time.insert((time, run));
        if self.by_time.len() > 2 * WINDOW
            && let Some((time, run)) = self.by_time.pop_last()
        {
            self.by_run.remove(&run);
            self.horizon = Some(self.horizon.map_or(time, |horizon| horizon.min(time)));
        }
    }

    fn pop_due(&mut self, now: Time) -> Option<RunKey> {
        self.first().filter(|&first| first <= now)?;
        let (_, run) = self.by_time.pop_first()?;
        self.by_run.remove(&run);
        Some(run)
    }
}
