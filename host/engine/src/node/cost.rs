//! What a slice costs its node.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// The CPU time of each phase, so without any wait for the database.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cost {
    /// Opening the snapshot, and making an instance of it.
    pub restore: Duration,
    pub run: Duration,
    /// Saving and sealing.
    pub save: Duration,
    /// Dropping the instance, unless it is kept warm.
    pub release: Duration,
}

/// Each reading is a system call, so there is none until a node that tells of its advances has started.
pub static IS_WANTED: AtomicBool = AtomicBool::new(false);

pub fn timed<T>(phase: &mut Duration, work: impl FnOnce() -> T) -> T {
    if !IS_WANTED.load(Ordering::Relaxed) {
        return work();
    }
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let start = now();
    let result = work();
    *phase = now() - start;
    result
}
