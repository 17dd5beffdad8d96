//! The threads that run guests.
//!
//! Most slices take microseconds, so a few *lanes* serve them all, with the tenants in turn. A slice
//! that lasts gives up its lane to a new thread, and if it goes on computing gets a low priority.
//! So it holds up neither other slices, nor timers, nor the API.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::Builder;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::{GUEST_STACK_BYTES, priority};
use crate::{Code, Error, Result, TenantId};

/// A guest's stack, and room for the host's functions on top of it.
const STACK_BYTES: usize = GUEST_STACK_BYTES + (4 << 20);
const LANE_TIME: Duration = Duration::from_millis(5);
/// Slices at once, for each core.
const PER_TENANT: usize = 4;
const MAX_LONG_SLICES: usize = 256;

type Job = Box<dyn FnOnce() + Send>;

pub struct GuestThreads(Arc<Pool>);

struct Pool {
    state: Mutex<State>,
    has_jobs: Condvar,
    is_busy: Condvar,
    per_tenant: usize,
}

#[derive(Default)]
struct State {
    queues: HashMap<TenantId, Queue>,
    /// The tenants that have jobs waiting, in the order of their turns.
    turns: VecDeque<TenantId>,
    lanes: Vec<Lane>,
    idle: usize,
    /// By thread: its CPU time when it lost its lane, until its priority is lowered.
    long_slices: HashMap<i32, Option<Duration>>,
    /// Whether any job has begun since the watcher last looked, and whether it looks.
    has_worked: bool,
    is_watched: bool,
    is_closed: bool,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Job>,
    running: usize,
}

#[derive(Default)]
struct Lane {
    /// Counts the threads that have had it.
    holder: u64,
    /// Since when, and the system's number for the thread.
    busy: Option<(Instant, i32)>,
}

impl GuestThreads {
    /// More than one lane for each core helps where slices wait for a database.
    pub fn start(lanes_per_core: usize) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let lanes = cores * lanes_per_core;
        let threads = Self(Arc::new(Pool {
            state: Mutex::new(State {
                lanes: (0..lanes).map(|_| Lane::default()).collect(),
                ..State::default()
            }),
            has_jobs: Condvar::new(),
            is_busy: Condvar::new(),
            per_tenant: cores * PER_TENANT,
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

    pub async fn run<T: Send + 'static>(
        &self,
        tenant: TenantId,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.0.add(tenant, Box::new(move || _ = reply.send(work())));
        answer
            .await
            .map_err(|_| Code::Unavailable.error("a slice's thread panicked"))?
    }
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

    fn add(&self, tenant: TenantId, job: Job) {
        let mut state = self.lock();
        let waiting = &mut state.queues.entry(tenant).or_default().waiting;
        waiting.push_back(job);
        if waiting.len() == 1 {
            state.turns.push_back(tenant);
        }
        let has_idle = state.idle > 0;
        drop(state);
        if has_idle {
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
        while !state.is_closed {
            let Some((tenant, job)) = state.next_job(self.per_tenant) else {
                state.idle += 1;
                state = self.has_jobs.wait(state).expect("no panic holds this lock");
                state.idle -= 1;
                continue;
            };
            (state.lanes[lane].busy, state.has_worked) = (Some((Instant::now(), thread)), true);
            let was_watched = std::mem::replace(&mut state.is_watched, true);
            drop(state);
            if !was_watched {
                self.is_busy.notify_one();
            }
            _ = catch_unwind(AssertUnwindSafe(job));
            state = self.lock();
            state.finish(tenant);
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
                if let Some((since, thread)) = lane.busy
                    && since.elapsed() > LANE_TIME
                    && long_slices.len() < MAX_LONG_SLICES
                    && self.spawn(position, lane.holder + 1).is_ok()
                {
                    (lane.holder, lane.busy) = (lane.holder + 1, None);
                    long_slices.insert(thread, Some(priority::cpu_time(thread)));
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

    fn next_job(&mut self, per_tenant: usize) -> Option<(TenantId, Job)> {
        let turn = self
            .turns
            .iter()
            .position(|tenant| self.queues[tenant].running < per_tenant)?;
        let tenant = self.turns.remove(turn)?;
        let queue = self.queues.get_mut(&tenant)?;
        queue.running += 1;
        if queue.waiting.len() > 1 {
            self.turns.push_back(tenant);
        }
        Some((tenant, queue.waiting.pop_front()?))
    }

    fn finish(&mut self, tenant: TenantId) {
        let queue = self.queues.get_mut(&tenant).expect("it has a job running");
        queue.running -= 1;
        if queue.running == 0 && queue.waiting.is_empty() {
            self.queues.remove(&tenant);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn slices_that_do_not_end_hold_up_no_other_tenants() {
        let (threads, gate) = (
            GuestThreads::start(1).unwrap(),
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
            .map(|gate| threads.run(TenantId(1), move || Ok(gate.read().is_ok())));
        let other = async {
            threads.run(TenantId(2), || Ok(())).await.unwrap();
            drop(closed);
        };
        let (stuck, ()) = tokio::join!(join_all(stuck), other);
        assert!(stuck.into_iter().all(Result::unwrap));
    }
}
