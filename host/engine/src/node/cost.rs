//! What a slice costs its node.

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

pub fn timed<T>(phase: &mut Duration, work: impl FnOnce() -> T) -> T {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let start = now();
    let result = work();
    *phase = now() - start;
    result
}
