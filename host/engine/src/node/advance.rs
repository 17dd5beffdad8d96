//! Takes one run through one slice: load, run, commit.

use super::cost::{Cost, timed};
use super::slice::{self, Sliced};
use super::warm::Held;
use super::{Park, Shared, Update, allocator};
use crate::guest::{Context, Effects, Stored};
use crate::keys::Sealed;
use crate::store::{Commit, Due, Next, Outgoing};
use crate::{Code, Result, RunKey, Time};

impl Shared {
    /// Gives when to look at the run again, and the requests that it committed.
    pub(super) async fn advance(&self, run: &RunKey) -> Result<(Option<Time>, Vec<Outgoing>)> {
        let engine = &self.engine;
        let held = self.warm.take(run);
        let Some(mut due) = engine
            .store
            .due(run, held.as_ref().map(|held| held.version))
            .await?
        else {
            return Ok((None, Vec::new()));
        };
        let held = held.filter(|held| held.version == due.version);
        if due.wake_at.is_none_or(|time| time > engine.clock.now()) {
            held.into_iter()
                .for_each(|held| self.warm.put(run.clone(), held));
            return Ok((due.wake_at, Vec::new()));
        }
        let sliced = match self.slice(run, &mut due, held).await {
            Err(error) if error.code != Code::Unavailable => Sliced {
                next: Next::Failed(error.into()),
                effects: Effects::default(),
                instance: None,
                cost: Cost::default(),
            },
            other => other?,
        };
        self.commit(run, &due, sliced).await
    }

    async fn slice(&self, run: &RunKey, due: &mut Due, held: Option<Held>) -> Result<Sliced> {
        let engine = &self.engine;
        if let Some(deadline) = due
            .deadline
            .filter(|&deadline| deadline <= engine.clock.now())
        {
            return Err(
                Code::DeadlineExceeded.error(format!("the run passed its deadline, {deadline}"))
            );
        }
        let plugin = engine.plugins.get(run.tenant, due.program).await?;
        let context = Context {
            stored: Stored::new(engine, run.clone(), due.last_message),
            workflow: due.workflow.clone(),
            kind: plugin.export.kind(),
            version: due.version,
            handovers: due.handovers,
            started_at: due.started_at,
            zone: due.zone,
            clock: engine.clock.clone(),
            config: self.config.clone(),
        };
        let (snapshot, instance) = (due.snapshot.take(), held.map(|held| held.instance));
        self.guest_threads
            .run(move || slice::run(&plugin, context, snapshot, instance))
            .await
    }

    async fn commit(
        &self,
        run: &RunKey,
        due: &Due,
        sliced: Sliced,
    ) -> Result<(Option<Time>, Vec<Outgoing>)> {
        let Sliced {
            next,
            effects,
            mut instance,
            cost,
        } = sliced;
        let (engine, now, status) = (&self.engine, self.engine.clock.now(), next.status());
        let keep_warm = self.config.keep_warm;
        let mut park = match &next {
            Next::Parked(parked) => Some(Park {
                at: now,
                waiting_for: parked.waiting_for.clone(),
                written_bytes: parked.snapshot.len()
                    + parked
                        .added
                        .iter()
                        .map(|(_, bytes)| bytes.len())
                        .sum::<usize>(),
                kept_warm: !keep_warm.is_zero()
                    && (parked.listening
                        || parked
                            .wake_at
                            .is_some_and(|time| time.since(now) < keep_warm)),
                cost,
            }),
            _ => None,
        };
        if let Some(park) = park.as_mut().filter(|park| !park.kept_warm) {
            timed(&mut park.cost.release, || instance = None);
        }
        let outgoing = effects.requests.iter().map(|(topic, _)| Outgoing {
            run: run.clone(),
            topic: topic.clone(),
            dispatched_at: now,
        });
        let outgoing = outgoing.collect();
        let seal = |(topic, request): (String, Vec<u8>)| {
            let sealed = engine
                .keys
                .seal(run, Sealed::Request { topic: &topic }, &request);
            (topic, sealed)
        };
        let commit = Commit {
            run: run.clone(),
            version: due.version,
            seen_message: due.last_message,
            now,
            deadline: effects.deadline.or(due.deadline),
            journal: effects.journal.into_entries(),
            taken: effects.taken,
            requests: effects.requests.into_iter().map(seal).collect(),
            abandoned: effects.abandoned,
            next,
        };
        let Some(committed) = engine.store.commit(commit).await? else {
            return Ok((Some(now), Vec::new()));
        };
        allocator::after_writing(park.as_ref().map_or(0, |park| park.written_bytes));
        if let Some(instance) = instance {
            self.warm.put(
                run.clone(),
                Held {
                    version: due.version + 1,
                    instance,
                },
            );
        }
        _ = self.updates.send(Update::Advanced {
            run: run.clone(),
            status,
            last_entry: committed.last_entry,
            park,
        });
        Ok((committed.wake_at, outgoing))
    }
}
