//! Instances that are saved and committed, and still in memory in case they are soon needed.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use lru::LruCache;

use super::slice::Live;
use crate::RunKey;
use crate::store::Mark;

const MAX_INSTANCES: usize = 256;
const MAX_BYTES: usize = 1 << 30;

pub struct Held {
    /// The committed version that the instance is. With any other it is thrown away.
    pub version: i64,
    /// Of that version's commit, which may not be on disk yet.
    pub mark: Mark,
    pub instance: Live,
}

struct Idle {
    held: Held,
    since: Instant,
    bytes: usize,
}

pub struct Warm(Mutex<(LruCache<RunKey, Idle>, usize)>);

impl Default for Warm {
    fn default() -> Self {
        Self(Mutex::new((LruCache::unbounded(), 0)))
    }
}

impl Warm {
    pub fn take(&self, run: &RunKey) -> Option<Held> {
        let (instances, bytes) = &mut *self.0.lock().expect("no panic holds this lock");
        let idle = instances.pop(run)?;
        *bytes -= idle.bytes;
        Some(idle.held)
    }

    pub fn put(&self, run: RunKey, held: Held) {
        let idle = Idle {
            bytes: held.instance.resident_bytes(),
            since: Instant::now(),
            held,
        };
        let (instances, bytes) = &mut *self.0.lock().expect("no panic holds this lock");
        *bytes += idle.bytes;
        *bytes -= instances
            .put(run, idle)
            .map_or(0, |replaced| replaced.bytes);
        while (instances.len() > MAX_INSTANCES || *bytes > MAX_BYTES)
            && let Some((_, oldest)) = instances.pop_lru()
        {
            *bytes -= oldest.bytes;
        }
    }

    pub fn drop_idle(&self, longer_than: Duration) {
        let (instances, bytes) = &mut *self.0.lock().expect("no panic holds this lock");
        while instances
            .peek_lru()
            .is_some_and(|(_, idle)| idle.since.elapsed() > longer_than)
        {
            *bytes -= instances.pop_lru().map_or(0, |(_, oldest)| oldest.bytes);
        }
    }
}
