//! The jobs that wait for a guest's thread, and which goes next. Tenants take turns.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::TenantId;

/// Runs that are under way go before those that need a new instance, so that few are in memory at once
/// and they stay in the processor's cache. But no more than this many polls in a row.
const POLLS_IN_A_ROW: usize = 32;

pub type Job = Box<dyn FnOnce() + Send>;

pub enum Kind {
    /// It goes ahead even when its tenant has all the slices that it may, and then runs none.
    Poll,
    Slice,
}

#[derive(Default)]
pub struct Turns {
    queues: HashMap<TenantId, Queue>,
    /// The tenants that have jobs waiting.
    order: VecDeque<TenantId>,
    per_tenant: usize,
    waiting: Arc<AtomicUsize>,
}

#[derive(Default)]
struct Queue {
    polls: VecDeque<Job>,
    slices: VecDeque<Job>,
    polls_in_a_row: usize,
    running: usize,
}

impl Queue {
    fn is_empty(&self) -> bool {
        self.polls.is_empty() && self.slices.is_empty()
    }

    fn next_kind(&self, most_running: usize) -> Option<Kind> {
        let has_slice = !self.slices.is_empty() && self.running < most_running;
        match self.polls.is_empty() {
            true => has_slice.then_some(Kind::Slice),
            false if has_slice && self.polls_in_a_row >= POLLS_IN_A_ROW => Some(Kind::Slice),
            false => Some(Kind::Poll),
        }
    }
}

impl Turns {
    pub fn new(per_tenant: usize, waiting: Arc<AtomicUsize>) -> Self {
        Self {
            per_tenant,
            waiting,
            ..Self::default()
        }
    }

    pub fn add(&mut self, tenant: TenantId, kind: Kind, job: Job) {
        let queue = self.queues.entry(tenant).or_default();
        if queue.is_empty() {
            self.order.push_back(tenant);
        }
        match kind {
            Kind::Poll => queue.polls.push_back(job),
            Kind::Slice => queue.slices.push_back(job),
        }
        self.waiting.fetch_add(1, Ordering::Relaxed);
    }

    pub fn next(&mut self) -> Option<(TenantId, Job)> {
        let (turn, kind) = (self.order.iter().enumerate()).find_map(|(turn, tenant)| {
            Some((turn, self.queues[tenant].next_kind(self.per_tenant)?))
        })?;
        let tenant = self.order.remove(turn)?;
        let queue = self.queues.get_mut(&tenant)?;
        let job;
        (job, queue.polls_in_a_row) = match kind {
            Kind::Poll => (queue.polls.pop_front()?, queue.polls_in_a_row + 1),
            Kind::Slice => (queue.slices.pop_front()?, 0),
        };
        queue.running += 1;
        if !queue.is_empty() {
            self.order.push_back(tenant);
        }
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        Some((tenant, job))
    }

    /// For a job that is running, and so is counted.
    pub fn is_within_limit(&self, tenant: TenantId) -> bool {
        self.queues[&tenant].running <= self.per_tenant
    }

    pub fn finish(&mut self, tenant: TenantId) {
        let queue = self.queues.get_mut(&tenant).expect("it has a job running");
        queue.running -= 1;
        if queue.running == 0 && queue.is_empty() {
            self.queues.remove(&tenant);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    /// Adds jobs, each `p` a poll and each `s` a slice, and gives the order in which they go.
    fn order(jobs: &[(i64, &str)], finishes: bool) -> String {
        let (mut turns, (said, heard)) = (Turns::new(2, Arc::default()), mpsc::channel());
        for &(tenant, kinds) in jobs {
            for letter in kinds.chars() {
                let (said, kind) = (
                    said.clone(),
                    if letter == 'p' {
                        Kind::Poll
                    } else {
                        Kind::Slice
                    },
                );
                let job = move || said.send(format!("{tenant}{letter}")).unwrap();
                turns.add(TenantId(tenant), kind, Box::new(job));
            }
        }
        while let Some((tenant, job)) = turns.next() {
            job();
            finishes.then(|| turns.finish(tenant));
        }
        heard.try_iter().collect()
    }

    #[test]
    fn tenants_take_turns_and_polls_go_first_but_not_for_ever() {
        assert_eq!(order(&[(1, "spp"), (2, "s")], true), "1p2s1p1s");
        let (polls, gone) = ("p".repeat(POLLS_IN_A_ROW), "1p".repeat(POLLS_IN_A_ROW));
        assert_eq!(order(&[(1, &format!("s{polls}p"))], true), gone + "1s1p");
    }

    #[test]
    fn only_slices_are_held_to_their_tenants_limit() {
        assert_eq!(order(&[(1, "sss"), (2, "ppps")], false), "1s2p1s2p2p");
    }
}
