//! Takes one run through one slice: load, run, commit.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join;

use super::cost::{Cost, timed};
use super::slice::{self, Sliced};
use super::warm::Held;
use super::{Park, Scope, Shared, Update, allocator};
use crate::guest::{Context, Effects, Stored};
use crate::hub::Notice;
use crate::keys::Sealed;
use crate::store::{Command, Commit, Due, Hold, Message, Next, NodeId, Outgoing, Seen};
use crate::{Code, Result, RunKey, Status, Time, WorkflowState, monitor};

/// When to look at the run again, and the requests that it committed.
pub type Advanced = (Option<Time>, Vec<Outgoing>);

impl Shared {
    pub(super) async fn advance(&self, run: &RunKey) -> Result<Advanced> {
        let began = Instant::now();
        let (store, held) = (&self.engine.store, self.warm.take(run));
        let (held_version, fresh) = (
            held.as_ref().map(|held| held.version),
            self.engine.hub.fresh.take(run),
        );
        // A fresh row has no large snapshot, and only the database can say that a run is not due.
        let now = self.engine.clock.now();
        let serves = |due: &Due| {
            // A timeout counts only by a row that was read after it.
            let known_to = if due.status == Status::Waiting {
                due.read_at
            } else {
                now
            };
            (due.version == 0 || due.snapshot.is_some() || Some(due.version) == held_version)
                && due.wake_at.is_some_and(|time| time <= known_to)
        };
        let (due, inbox) = match fresh.filter(|fresh| serves(&fresh.due)) {
            None => (
                Box::pin(store.due(run, held_version, now))
                    .await?
                    .map(Box::new),
                None,
            ),
            Some(fresh) => (Some(fresh.due), fresh.inbox),
        };
        let Some(mut due) = due.filter(|due| self.config.scope.includes(run, due.root.as_ref()))
        else {
            return Ok((None, Vec::new()));
        };
        let (held, now) = (
            held.filter(|held| held.version == due.version),
            self.engine.clock.now(),
        );
        if due.wake_at.is_none_or(|time| time > now) {
            held.into_iter()
                .for_each(|held| self.warm.put(run.clone(), held));
            return Ok((due.wake_at, Vec::new()));
        }
        if self.engine.hub.others().contains(&due.node) {
            self.engine.hub.tell(Notice::Wake(due.node, run.clone()));
            return Ok((None, Vec::new()));
        }
        let (snapshot, due) = (due.snapshot.take(), Arc::<Due>::from(due));
        let last_park = held.as_ref().map(|held| held.mark);
        let passed = |time: Option<Time>| time.filter(|&time| time <= now);
        let sliced = if passed(due.halt_at).is_some() {
            Sliced::without_running(Next::halted())
        } else if due.state == WorkflowState::Disabled {
            return Ok((Box::pin(store.write(Hold(run.clone()))).await?, Vec::new()));
        } else if let Some(deadline) = passed(due.deadline) {
            Sliced::without_running(Next::failed(
                Code::DeadlineExceeded.error(format!("the run passed its deadline, {deadline}")),
            ))
        } else {
            match self.slice(run, &due, snapshot, inbox, held).await {
                Err(error) if error.code != Code::Unavailable => {
                    Sliced::without_running(Next::failed(error))
                }
                other => other?,
            }
        };
        // So a power cut loses no more than it would if the slice had waited.
        store.syncs().reach(last_park.unwrap_or_default()).await;
        self.commit(run, &due, sliced, began).await
    }

    async fn slice(
        &self,
        run: &RunKey,
        due: &Arc<Due>,
        snapshot: Option<Vec<u8>>,
        inbox: Option<Vec<Message>>,
        held: Option<Held>,
    ) -> Result<Sliced> {
        let engine = &self.engine;
        engine.store.meter(run.tenant).await?.admit_slice()?;
        let plugin = engine.plugins.get(run.tenant, due.program).await?;
        let instance = held.map(|held| held.instance);
        if due.is_parked == 1 && snapshot.is_none() && instance.is_none() {
            return Err(Code::DamagedData.error("the run's snapshot is missing"));
        }
        let context = Context {
            stored: Stored::new(engine, run.clone(), due.last_message, inbox),
            run: due.clone(),
            kind: plugin.kind(),
            clock: engine.clock.clone(),
            config: self.config.clone(),
            public_url: engine.public_url(),
        };
        self.guest_threads
            .run(run.tenant, instance.is_some(), move || {
                slice::run(&plugin, context, snapshot, instance)
            })
            .await
    }

    async fn commit(
        &self,
        run: &RunKey,
        due: &Arc<Due>,
        sliced: Sliced,
        began: Instant,
    ) -> Result<Advanced> {
        let Sliced {
            next,
            effects,
            mut instance,
            cost,
        } = sliced;
        let (engine, now, status) = (&self.engine, self.engine.clock.now(), next.status());
        let mut park = self.park(&next, now, cost);
        let spent = instance.take_if(|_| park.as_ref().is_none_or(|park| !park.kept_warm));
        let Effects {
            journal,
            taken,
            mut commands,
            requests,
            abandoned,
            deadline,
            ..
        } = effects;
        // A node of one run keeps that run's family, and any other only what it has in memory.
        let (claimant, keeps_family) = (engine.hub.claimant(), self.config.scope != Scope::All);
        for command in commands.iter_mut().filter(|_| keeps_family) {
            if let Command::StartChild(child) = command {
                child.node = claimant;
            }
        }
        let topics: Vec<_> = requests.iter().map(|(topic, _)| topic.clone()).collect();
        let seal = |(topic, request): (String, Vec<u8>)| {
            let sealed = engine
                .keys
                .seal(run, Sealed::Request { topic: &topic }, &request);
            (topic, sealed)
        };
        let mut commit = Commit {
            run: run.clone(),
            seen: Seen {
                version: due.version,
                message: due.last_message,
                nudges: due.nudges,
                event: due.last_event,
                had_listeners: due.has_listeners == 1,
                row: Some(due.clone()),
                node: due.node,
                next_node: if keeps_family || instance.is_some() {
                    claimant
                } else {
                    NodeId::NONE
                },
            },
            deadline: deadline.or(due.deadline),
            journal: journal
                .into_entries()
                .into_iter()
                .chain([next.entry(now)])
                .collect(),
            // Its next slice, if it has one, may then run while the disk syncs. Nobody else hears of it from here.
            is_answered_early: (instance.is_some() || status.has_ended())
                && topics.is_empty()
                && !self.config.tells_advances,
            requests: requests.into_iter().map(seal).collect(),
            taken,
            commands,
            abandoned,
            next,
        };
        let watched = monitor::Slice::ending(began, now, due, &mut commit);
        // Once the commit is on its way.
        let release = async {
            match &mut park {
                Some(park) => timed(&mut park.cost.release, || drop(spent)),
                None => drop(spent),
            }
        };
        let Some(committed) = join(engine.store.commit(commit), release).await.0? else {
            watched.was_stale();
            return Ok((Some(now), Vec::new()));
        };
        watched.committed(run, due, status);
        allocator::after_writing(park.as_ref().map_or(0, |park| park.written_bytes));
        if let Some(instance) = instance {
            self.warm.put(
                run.clone(),
                Held {
                    version: due.version + 1,
                    mark: committed.mark,
                    instance,
                },
            );
        }
        if self.config.tells_advances {
            _ = self.updates.send(Update::Advanced {
                run: run.clone(),
                status,
                last_entry: committed.last_entry,
                park,
            });
        }
        let outgoing = |topic| Outgoing {
            run: run.clone(),
            topic,
            dispatched_at: committed.at,
            is_interrupted: false,
        };
        Ok((
            committed.wake_at,
            topics.into_iter().map(outgoing).collect(),
        ))
    }

    fn park(&self, next: &Next, now: Time, cost: Cost) -> Option<Park> {
        let Next::Parked(parked) = next else {
            return None;
        };
        let (wait, keep_warm) = (&parked.wait, self.config.keep_warm);
        let is_due_soon = wait.wake_at.is_some_and(|time| time.since(now) < keep_warm);
        Some(Park {
            at: now,
            waiting_for: wait.waiting_for.clone(),
            written_bytes: parked.written_bytes(),
            kept_warm: !keep_warm.is_zero() && (wait.listening || is_due_soon),
            cost,
        })
    }
}
