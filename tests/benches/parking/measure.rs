//! Clocks and statistics.

use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy)]
pub struct Spent {
    /// Of all the process's threads.
    pub cpu: Duration,
    pub wall: Duration,
}

pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Spent)> {
    let cpu = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime));
    let (cpu_at_start, start) = (cpu()?, Instant::now());
    let result = work()?;
    let spent = Spent {
        cpu: cpu()? - cpu_at_start,
        wall: start.elapsed(),
    };
    Ok((result, spent))
}

pub fn percentile<S, T: Ord>(samples: &[S], percent: usize, of: impl Fn(&S) -> T) -> T {
    let mut values: Vec<T> = samples.iter().map(of).collect();
    values.sort();
    values.swap_remove((values.len() - 1) * percent / 100)
}

pub fn minimum<S, T: Ord>(samples: &[S], of: impl Fn(&S) -> T) -> T {
    percentile(samples, 0, of)
}

pub fn median<S, T: Ord>(samples: &[S], of: impl Fn(&S) -> T) -> T {
    percentile(samples, 50, of)
}

pub fn maximum<S, T: Ord>(samples: &[S], of: impl Fn(&S) -> T) -> T {
    percentile(samples, 100, of)
}

pub fn mean<S>(samples: &[S], of: impl Fn(&S) -> usize) -> usize {
    samples.iter().map(of).sum::<usize>() / samples.len()
}
