//! The threads that run guests.
//!
//! Most slices take microseconds, so a few *lanes* serve them all, with the tenants in turn. A slice
//! that lasts gives up its lane to a new thread, and if it goes on computing gets a low priority.
//! So it holds up neither other slices, nor timers, nor the API.

use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::Builder;
use std::time::{Duration, Instant};

use async_task::Runnable;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::turns::{Job, Kind, Turns};
use super::{GUEST_STACK_BYTES, priority};
use crate::{Code, Error, Result, TenantId, waking};

/// A guest's stack, and room for the host's functions on top of it.
const STACK_BYTES: usize = GUEST_STACK_BYTES + (4 << 20);
const LANE_TIME: Duration = Duration::from_millis(5);
/// For a slice that is not computing. On a busy machine any may wait a while for a core, and more threads would not help.
const STALLED_TIME: Duration = Duration::from_millis(20);
/// Slices at once, for each core.
const PER_TENANT: usize = 4;
const MAX_LONG_SLICES: usize = 256;

thread_local! {
    static IS_LANE: Cell<bool> = const { Cell::new(false) };
}

pub struct GuestThreads(Arc<Pool>);

struct Pool {
    state: Mutex<State>,
    has_jobs: Condvar,
    is_busy: Condvar,
}

#[derive(Default)]
struct State {
    turns: Turns,
    lanes: Vec<Lane>,
    idle: usize,
    /// How many of those have been told to wake.
    woken: usize,
    /// By thread: its CPU time when it lost its lane, until its priority is lowered.
    long_slices: HashMap<i32, Option<Duration>>,
    /// Whether any job has begun since the watcher last looked, and whether it looks.
    has_worked: bool,
    is_watched: bool,
    is_closed: bool,
}

#[derive(Default)]
struct Lane {
    /// Counts the threads that have had it.
    holder: u64,
    /// Since when, and the system's number for the thread.
    busy: Option<(Instant, i32)>,
    /// The thread's CPU time when the watcher first saw this job.
    cpu_before: Option<Duration>,
}

impl GuestThreads {
    /// More than one lane for each core helps where slices wait for a database. `waiting` counts the jobs that wait.
    pub fn start(lanes_per_core: usize, waiting: Arc<AtomicUsize>) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let lanes = cores * lanes_per_core;
        let threads = Self(Arc::new(Pool {
            state: Mutex::new(State {
                turns: Turns::new(cores * PER_TENANT, waiting),
                lanes: (0..lanes).map(|_| Lane::default()).collect(),
                ..State::default()
            }),
            has_jobs: Condvar::new(),
            is_busy: Condvar::new(),
        }));
        let pool = threads.0.clone();
        (0..lanes)
            .try_for_each(|lane| pool.spawn(lane, 0))
            .and_then(|()| {
                Builder::new()
                    .name("lanes".to_owned())
                    .spawn(move || pool.watch())
            })
            .map_err(Error::unavailable("start threads"))?;
        Ok(threads)
    }

    /// Polls a run's advance on the lanes, which spares each of its slices the way there and back.
    pub fn drive<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        tenant: TenantId,
        advance: F,
    ) -> impl Future<Output = Result<T>> + use<T, F> {
        let (pool, runtime) = (self.0.clone(), Handle::current());
        let (first, task) = async_task::spawn(advance, move |next: Runnable| {
            let runtime = runtime.clone();
            let poll = move || {
                let _entered = runtime.enter();
                next.run();
            };
            pool.add(tenant, Kind::Poll, Box::new(poll));
        });
        first.schedule();
        async { task.fallible().await.ok_or_else(panicked)? }
    }

    /// A warm slice of an advance that is on a lane runs there and then, if its tenant has room.
    pub async fn run<T: Send + 'static>(
        &self,
        tenant: TenantId,
        is_warm: bool,
        slice: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if is_warm && IS_LANE.get() && self.0.lock().turns.is_within_limit(tenant) {
            return slice();
        }
        let (reply, answer) = oneshot::channel();
        let job = Box::new(move || _ = reply.send(slice()));
        self.0.add(tenant, Kind::Slice, job);
        answer.await.map_err(|_| panicked())?
    }
}

fn panicked() -> Error {
    Code::Unavailable.error("a slice's thread panicked")
}

impl Drop for GuestThreads {
    fn drop(&mut self) {
        self.0.lock().is_closed = true;
        self.0.has_jobs.notify_all();
        self.0.is_busy.notify_all();
    }
}

impl Pool {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no panic holds this lock")
    }

    fn add(self: &Arc<Self>, tenant: TenantId, kind: Kind, job: Job) {
        let mut state = self.lock();
        state.turns.add(tenant, kind, job);
        // A lane adds a job as it is about to take one.
        let wakes = state.idle > state.woken && !IS_LANE.get();
        drop(state);
        if wakes {
            let pool = self.clone();
            waking::soon(move || pool.wake_a_lane());
        }
    }

    /// Unless all have woken meanwhile, since even a wake of nobody is a system call.
    fn wake_a_lane(&self) {
        let mut state = self.lock();
        if state.idle > state.woken {
            state.woken += 1;
            drop(state);
            self.has_jobs.notify_one();
        }
    }

    fn spawn(self: &Arc<Self>, lane: usize, holder: u64) -> std::io::Result<()> {
        let pool = self.clone();
        let thread = Builder::new()
            .name("guest".to_owned())
            .stack_size(STACK_BYTES);
        thread.spawn(move || pool.serve(lane, holder)).map(drop)
    }

    /// Until the lane is taken away: a thread cannot get its priority back.
    fn serve(&self, lane: usize, holder: u64) {
        let (thread, mut state) = (priority::this_thread(), self.lock());
        IS_LANE.set(true);
        while !state.is_closed {
            let Some((tenant, job)) = state.turns.next() else {
                state.idle += 1;
                state = self.has_jobs.wait(state).expect("no panic holds this lock");
                (state.idle, state.woken) = (state.idle - 1, state.woken.saturating_sub(1));
                continue;
            };
            state.lanes[lane].cpu_before = None;
            (state.lanes[lane].busy, state.has_worked) = (Some((Instant::now(), thread)), true);
            let was_watched = std::mem::replace(&mut state.is_watched, true);
            drop(state);
            if !was_watched {
                self.is_busy.notify_one();
            }
            _ = catch_unwind(AssertUnwindSafe(job));
            state = self.lock();
            state.turns.finish(tenant);
            if state.lanes[lane].holder != holder {
                state.long_slices.remove(&thread);
                return self.has_jobs.notify_one();
            }
            state.lanes[lane].busy = None;
        }
    }

    /// Sleeps for as long as there is no job.
    fn watch(self: Arc<Self>) {
        let mut state = self.lock();
        while !state.is_closed {
            state.is_watched = std::mem::take(&mut state.has_worked) || state.needs_watching();
            if !state.is_watched {
                state = self.is_busy.wait(state).expect("no panic holds this lock");
            }
            drop(state);
            std::thread::sleep(LANE_TIME);
            state = self.lock();
            let State {
                lanes, long_slices, ..
            } = &mut *state;
            // By CPU time, since on a busy machine a short slice can last too.
            for (&thread, before) in long_slices.iter_mut() {
                if before
                    .take_if(|before| priority::cpu_time(thread) > *before + LANE_TIME)
                    .is_some()
                {
                    priority::lower(thread);
                }
            }
            for (position, lane) in lanes.iter_mut().enumerate() {
                let Some((since, thread)) = lane.busy else {
                    continue;
                };
                let cpu = priority::cpu_time(thread);
                let computed = cpu.saturating_sub(*lane.cpu_before.get_or_insert(cpu));
                if (computed > LANE_TIME * 4 / 5 || since.elapsed() > STALLED_TIME)
                    && long_slices.len() < MAX_LONG_SLICES
                    && self.spawn(position, lane.holder + 1).is_ok()
                {
                    (lane.holder, lane.busy) = (lane.holder + 1, None);
                    long_slices.insert(thread, Some(cpu));
                }
            }
        }
    }
}

impl State {
    fn needs_watching(&self) -> bool {
        self.lanes.iter().any(|lane| lane.busy.is_some())
            || self.long_slices.values().any(Option::is_some)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn slices_that_do_not_end_hold_up_no_other_tenants() {
        let (threads, gate) = (
            GuestThreads::start(1, Arc::default()).unwrap(),
            Arc::new(std::sync::RwLock::new(())),
        );
        let (closed, open) = std::sync::mpsc::channel::<()>();
        let (keeper, (locked, is_locked)) = (gate.clone(), oneshot::channel());
        std::thread::spawn(move || {
            let _closed = keeper.write().unwrap();
            locked.send(()).unwrap();
            _ = open.recv();
        });
        is_locked.await.unwrap();
        let stuck = (0..500)
            .map(|_| gate.clone())
            .map(|gate| threads.run(TenantId(1), false, move || Ok(gate.read().is_ok())));
        let other = async {
            threads.run(TenantId(2), false, || Ok(())).await.unwrap();
            drop(closed);
        };
        let (stuck, ()) = tokio::join!(join_all(stuck), other);
        assert!(stuck.into_iter().all(Result::unwrap));
    }
}
