//! What one instance may use.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

pub(crate) const MAX_MEMORIES: usize = 16;
pub(crate) const MAX_TABLES: usize = 64;
pub(crate) const MAX_TABLE_ELEMENTS: usize = 200_000;
pub(crate) const MAX_HANDLES: usize = 100_000;
/// Frames wait off the native stack, so recursion through parks needs a limit of its own.
pub(crate) const MAX_FRAMES: usize = 100_000;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// For all of an instance's memories together.
    pub memory_bytes: usize,
    /// For each [`crate::Instance::run`], the host's functions included.
    pub cpu: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory_bytes: 1 << 30,
            cpu: Duration::from_secs(30),
        }
    }
}

/// The cause of a [`crate::Trap`] when the guest went past a limit.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum Exceeded {
    #[error("it computed for more than {0:?} without waiting")]
    Cpu(Duration),
    #[error("it needed more than {} MiB of memory", .0 >> 20)]
    Memory(usize),
    #[error("its call stack is exhausted, most likely by endless recursion")]
    Stack,
    #[error("it grew a table past {MAX_TABLE_ELEMENTS} elements")]
    Table,
    #[error("it held more than {MAX_HANDLES} handles")]
    Handles,
}

pub(crate) struct Meter {
    limits: Limits,
    memory_bytes: usize,
    /// Read at the first check, which spares a short call the system call.
    cpu_at_start: Option<Duration>,
}

impl Meter {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            memory_bytes: 0,
            cpu_at_start: None,
        }
    }

    pub fn renew_cpu(&mut self) {
        self.cpu_at_start = None;
    }

    /// Counts this thread's CPU time, so a busy machine does not shorten the budget.
    pub fn check_cpu(&mut self) -> Result<(), Exceeded> {
        let now = Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        if now.saturating_sub(*self.cpu_at_start.get_or_insert(now)) > self.limits.cpu {
            return Err(Exceeded::Cpu(self.limits.cpu));
        }
        Ok(())
    }
}

/// Past the guest's own maximum, growth fails as WebAssembly says. Past ours it traps:
/// guests turn a failed growth into an abort that names no cause.
impl wasmtime::ResourceLimiter for Meter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.memory_bytes += desired - current;
        if self.memory_bytes > self.limits.memory_bytes {
            return Err(Exceeded::Memory(self.limits.memory_bytes).into());
        }
        Ok(true)
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum && maximum < MAX_TABLE_ELEMENTS) {
            return Ok(false);
        }
        if desired > MAX_TABLE_ELEMENTS {
            return Err(Exceeded::Table.into());
        }
        Ok(true)
    }
}
