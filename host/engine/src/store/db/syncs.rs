//! Syncs SQLite's log beside the writer, which meanwhile goes on with the next transaction.
//!
//! A write is answered once its commit is on disk, unless it takes a [`Mark`] to wait for later. It can be
//! read a moment before, so a read too returns only once all that it may have seen is. A slice need not wait,
//! since its only outcome is another commit: the log keeps commits in order, and a power cut loses only an end
//! that nobody was told of.

use std::cell::Cell;
use std::collections::VecDeque;
use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use tokio::sync::watch;

use crate::{Error, Result, waking};

/// So that on a slow disk a commit need not queue behind the syncs of earlier ones.
const THREADS: usize = 4;

tokio::task_local! {
    /// Where reads do not wait: the last commit that they may have seen.
    static SEEN: Cell<u64>;
}

/// Stands for a commit, and all before it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mark(u64);

type Answer = Box<dyn FnOnce() + Send>;

/// Commits are numbered from the opening of the store. Until it is started, each syncs for itself.
#[derive(Default)]
pub struct Syncs {
    begun: AtomicU64,
    work: Mutex<Work>,
    has_work: Condvar,
    synced: watch::Sender<u64>,
    /// Held while answers are given, so that they keep their order.
    answering: Mutex<()>,
}

#[derive(Default)]
struct Work {
    written: u64,
    /// Whether there is an answer for which no sync has begun.
    is_wanted: bool,
    answers: VecDeque<(u64, Answer)>,
    is_on: bool,
    #[cfg(test)]
    is_held: bool,
}

/// For work whose only outcome is a commit. Its reads do not wait for the disk.
pub fn ahead_of_disk<F: Future>(work: F) -> impl Future<Output = F::Output> {
    SEEN.scope(Cell::new(0), work)
}

impl Syncs {
    fn work(&self) -> MutexGuard<'_, Work> {
        self.work.lock().expect("no panic holds this lock")
    }

    pub fn start(self: &Arc<Self>, log: &Path) -> Result<()> {
        self.work().is_on = true;
        for _ in 0..THREADS {
            // Linux reports a failure once for each open file.
            let (syncs, log) = (self.clone(), File::options().write(true).open(log));
            log.and_then(|log| {
                let thread = std::thread::Builder::new().name("sync".to_owned());
                thread.spawn(move || syncs.serve(&log))
            })
            .map_err(Error::unavailable("open the database's log"))?;
        }
        Ok(())
    }

    /// What has been written is still synced.
    pub fn stop(&self) {
        self.work().is_on = false;
        self.has_work.notify_all();
    }

    /// For the writer: that of the commit that it will begin next.
    pub fn next_mark(&self) -> Mark {
        Mark(self.begun.load(Ordering::SeqCst) + u64::from(self.work().is_on))
    }

    /// Before anyone can see the commit. [`Self::then`] must follow, whether or not it succeeds.
    pub fn begin_commit(&self) {
        if self.work().is_on {
            self.begun.fetch_add(1, Ordering::SeqCst);
        }
    }

    /// Gives the answer once the commits so far are on disk, and after earlier answers.
    pub fn then(&self, answer: impl FnOnce() + Send + 'static) {
        let mut work = self.work();
        if !work.is_on {
            drop(work);
            return answer();
        }
        let number = self.begun.load(Ordering::SeqCst);
        (work.written, work.is_wanted) = (number, true);
        work.answers.push_back((number, Box::new(answer)));
        drop(work);
        self.has_work.notify_one();
    }

    fn serve(&self, log: &File) {
        loop {
            let is_idle = |work: &mut Work| {
                #[cfg(test)]
                if work.is_held {
                    return true;
                }
                work.is_on && !work.is_wanted
            };
            let mut work =
                (self.has_work.wait_while(self.work(), is_idle)).expect("no panic holds this lock");
            let number = work.written;
            if !std::mem::take(&mut work.is_wanted) {
                return;
            }
            drop(work);
            // The system may have dropped the pages, so another try would prove nothing.
            if let Err(cause) = log.sync_data() {
                eprintln!("hibernal stops, since the disk failed to sync the database: {cause}");
                std::process::exit(1);
            }
            waking::afterwards(|| {
                (self.synced).send_modify(|synced| *synced = number.max(*synced))
            });
            let _in_order = self.answering.lock();
            let next = || self.work().answers.pop_front_if(|(of, _)| *of <= number);
            std::iter::from_fn(next).for_each(|(_, answer)| answer());
        }
    }

    pub async fn reach(&self, Mark(number): Mark) {
        if *self.synced.borrow() < number {
            let mut synced = self.synced.subscribe();
            _ = synced.wait_for(|&synced| synced >= number).await;
        }
    }

    pub async fn after_read(&self) {
        let number = self.begun.load(Ordering::SeqCst);
        if SEEN.try_with(|seen| seen.set(number)).is_err() {
            self.reach(Mark(number)).await;
        }
    }

    /// For work that tells what it reads only by its output or by a commit. It waits once, in place of each read.
    pub async fn answering<T>(&self, work: impl Future<Output = T>) -> T {
        let (output, seen) = ahead_of_disk(async { (work.await, SEEN.with(Cell::get)) }).await;
        self.reach(Mark(seen)).await;
        output
    }

    #[cfg(test)]
    pub fn hold(&self, is_held: bool) {
        self.work().is_held = is_held;
        self.has_work.notify_all();
    }
}
