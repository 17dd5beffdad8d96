//! The near wake-ups that a node holds, and whose turn it is. Tenants take turns, so that one
//! tenant's backlog delays no other's runs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound::{Excluded, Unbounded};

use crate::{Name, RunKey, TenantId, Time};

const MAX_ACTIVE: usize = 512;
const MAX_ACTIVE_PER_TENANT: usize = 128;
/// A tenant may have this many even when others have taken all the rest.
const ASSURED_ACTIVE: usize = 2;
/// For each tenant. Larger than the above, since active runs are still due in the database.
pub const WINDOW: usize = 1024;

#[derive(Default)]
pub struct Agenda {
    lanes: BTreeMap<TenantId, Lane>,
    active: usize,
    last_served: Option<TenantId>,
}

#[derive(Default)]
struct Lane {
    by_time: BTreeSet<(Time, Name)>,
    by_run: HashMap<Name, Time>,
    /// True for one that was woken since its slice began.
    active: HashMap<Name, bool>,
    /// If set, the database has wake-ups from this time on that there was no room for.
    overflow: Option<Time>,
}

impl Lane {
    fn first(&self) -> Option<Time> {
        self.by_time.first().map(|(time, _)| *time)
    }

    /// When its next run could start, while this many are active in all.
    fn next_start(&self, all_active: usize) -> Option<Time> {
        let most = if all_active < MAX_ACTIVE {
            MAX_ACTIVE_PER_TENANT
        } else {
            ASSURED_ACTIVE
        };
        self.first().filter(|_| self.active.len() < most)
    }
}

impl Agenda {
    /// Keeps the earlier of a run's two times. An active run is looked at again after its slice.
    pub fn add(&mut self, time: Time, RunKey { tenant, id }: RunKey) {
        let lane = self.lanes.entry(tenant).or_default();
        if let Some(woken) = lane.active.get_mut(&id) {
            return *woken = true;
        }
        match lane.by_run.get(&id) {
            Some(&held) if held <= time => return,
            Some(&held) => _ = lane.by_time.remove(&(held, id.clone())),
            None => {}
        }
        lane.by_run.insert(id.clone(), time);
        lane.by_time.insert((time, id));
        if lane.by_time.len() > 2 * WINDOW
            && let Some((time, id)) = lane.by_time.pop_last()
        {
            lane.by_run.remove(&id);
            self.overflow(tenant, time);
        }
    }

    pub fn overflow(&mut self, tenant: TenantId, from: Time) {
        let lane = self.lanes.entry(tenant).or_default();
        lane.overflow = Some(lane.overflow.map_or(from, |earlier| earlier.min(from)));
    }

    /// The tenants that have used up what was held here, and have more. Each is given once.
    pub fn take_run_dry(&mut self) -> Vec<TenantId> {
        let mut dry = Vec::new();
        self.lanes.retain(|&tenant, lane| {
            let first = lane.first();
            if (lane
                .overflow
                .take_if(|from| first.is_none_or(|first| first > *from)))
            .is_some()
            {
                dry.push(tenant);
            }
            first.is_some() || !lane.active.is_empty()
        });
        dry
    }

    pub fn next_start(&self) -> Option<Time> {
        self.lanes
            .values()
            .filter_map(|lane| lane.next_start(self.active))
            .min()
    }

    /// Makes active a due run of the tenant whose turn it is.
    pub fn start(&mut self, now: Time) -> Option<RunKey> {
        let after = self.last_served.map_or(Unbounded, Excluded);
        let (&tenant, _) = (self.lanes.range((after, Unbounded)).chain(&self.lanes))
            .find(|(_, lane)| lane.next_start(self.active).is_some_and(|time| time <= now))?;
        let lane = self.lanes.get_mut(&tenant)?;
        let (_, id) = lane.by_time.pop_first()?;
        lane.by_run.remove(&id);
        lane.active.insert(id.clone(), false);
        (self.active, self.last_served) = (self.active + 1, Some(tenant));
        Some(tenant.run(id))
    }

    /// Says whether it was woken meanwhile.
    pub fn finish(&mut self, run: &RunKey) -> bool {
        self.active -= 1;
        self.lanes
            .get_mut(&run.tenant)
            .and_then(|lane| lane.active.remove(&run.id))
            == Some(true)
    }

    pub fn is_active(&self, run: &RunKey) -> bool {
        (self.lanes.get(&run.tenant)).is_some_and(|lane| lane.active.contains_key(&run.id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(agenda: &mut Agenda, tenant: i64, runs: usize, time: i64) {
        for number in 0..runs {
            agenda.add(
                Time(time + number as i64),
                TenantId(tenant).run(format!("r{number}").parse().unwrap()),
            );
        }
    }

    fn start_all(agenda: &mut Agenda) -> Vec<RunKey> {
        std::iter::from_fn(|| agenda.start(Time::MAX)).collect()
    }

    #[test]
    fn a_tenant_gets_its_turn_however_old_and_large_the_backlogs_of_others() {
        let mut agenda = Agenda::default();
        (1..=8).for_each(|tenant| fill(&mut agenda, tenant, 1000, 0));
        let started = start_all(&mut agenda);
        assert_eq!(started.len(), MAX_ACTIVE);
        assert_eq!(
            started.iter().filter(|run| run.tenant.0 == 8).count(),
            MAX_ACTIVE / 8
        );
        assert_eq!(agenda.next_start(), None);
        fill(&mut agenda, 9, 10, 1_000_000);
        assert_eq!(start_all(&mut agenda).len(), ASSURED_ACTIVE);
    }

    #[test]
    fn what_there_is_no_room_for_is_asked_for_once_the_rest_has_started() {
        let mut agenda = Agenda::default();
        fill(&mut agenda, 1, 3 * WINDOW, 0);
        for _ in 0..2 * WINDOW {
            assert_eq!(agenda.take_run_dry(), []);
            let run = agenda.start(Time::MAX).unwrap();
            assert!(!agenda.finish(&run));
        }
        assert_eq!(agenda.take_run_dry(), [TenantId(1)]);
        assert_eq!(agenda.take_run_dry(), []);
    }
}
