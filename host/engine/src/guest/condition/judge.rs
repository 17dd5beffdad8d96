//! Works out how a condition would end now, and changes nothing that the guest can see.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::cursors::FoundEvent;
use super::{Condition, What, signal_topic};
use crate::guest::Host;
use crate::store::Arrival;
use crate::{Code, Error, Json, Name, Status, Time};

pub struct Verdict {
    pub id: u32,
    pub at: Time,
    pub end: End,
    /// The members that were met, with their positions.
    pub met: Vec<(u32, Verdict)>,
}

#[derive(Clone)]
pub enum End {
    /// With nothing to take.
    Met,
    TimedOut,
    Cancelled,
    Message(String, Arrival),
    Event(FoundEvent),
    Value(Result<String, Error>),
}

/// Only what happened by this time counts: now, or a timeout that has passed.
#[derive(Clone, Copy)]
struct Limit {
    time: Time,
    is_timeout: bool,
}

impl Verdict {
    /// The condition that did it: for a group, its last member to be met.
    pub fn cause(&self) -> u32 {
        let last = self
            .met
            .iter()
            .max_by_key(|(_, member)| member.at)
            .filter(|_| self.how().is_empty());
        last.map_or(self.id, |(_, member)| member.cause())
    }

    pub fn how(&self) -> &'static str {
        match self.end {
            End::TimedOut => " timed out",
            End::Cancelled => " was cancelled",
            _ => "",
        }
    }
}

/// The messages and events that conditions judged together have been allotted, so that each gets its own.
#[derive(Default)]
pub struct Allotted {
    by_condition: HashMap<u32, (Time, End)>,
    order: Vec<u32>,
    messages: HashMap<String, usize>,
    events: HashSet<i64>,
}

impl Allotted {
    fn add(&mut self, id: u32, found: Option<(Time, End)>) -> Option<(Time, End)> {
        match &found.as_ref()?.1 {
            End::Message(topic, _) => *self.messages.entry(topic.clone()).or_default() += 1,
            End::Event(event) => _ = self.events.insert(event.number),
            _ => {}
        }
        self.order.push(id);
        self.by_condition
            .extend(found.clone().map(|found| (id, found)));
        found
    }

    fn give_back_since(&mut self, mark: usize) {
        for id in self.order.drain(mark..) {
            match self.by_condition.remove(&id) {
                Some((_, End::Message(topic, _))) => *self.messages.entry(topic).or_default() -= 1,
                Some((_, End::Event(event))) => _ = self.events.remove(&event.number),
                _ => {}
            }
        }
    }
}

impl Host {
    pub(super) fn judge(
        &mut self,
        id: u32,
        now: Time,
        allotted: &mut Allotted,
    ) -> Result<Option<Verdict>> {
        self.judge_by(
            id,
            Limit {
                time: now,
                is_timeout: false,
            },
            allotted,
        )
    }

    /// As [`Self::judge`], but time does not beat an arrival that this slice may be too early to see.
    pub(super) fn judge_for_good(
        &mut self,
        id: u32,
        now: Time,
        allotted: &mut Allotted,
    ) -> Result<Option<Verdict>> {
        let mark = allotted.order.len();
        let Some(verdict) = self.judge(id, now, allotted)? else {
            return Ok(None);
        };
        let condition: &Condition = self.get(id)?;
        if verdict.at > self.context.run.read_at
            && condition.ended.is_none()
            && condition.what.due().is_none()
            && (matches!(verdict.end, End::TimedOut)
                || self.get::<Condition>(verdict.cause())?.what.due().is_some())
        {
            allotted.give_back_since(mark);
            return Ok(None);
        }
        Ok(Some(verdict))
    }

    fn judge_by(
        &mut self,
        id: u32,
        limit: Limit,
        allotted: &mut Allotted,
    ) -> Result<Option<Verdict>> {
        let condition: &Condition = self.get(id)?;
        let verdict = |at, end, met| Some(Verdict { id, at, end, met });
        if let Some(ended) = &condition.ended {
            return Ok(verdict(
                ended.happened_at,
                if ended.timed_out {
                    End::TimedOut
                } else {
                    End::Met
                },
                Vec::new(),
            ));
        }
        if self.is_cancelled(condition) {
            return Ok(verdict(Time::default(), End::Cancelled, Vec::new()));
        }
        let timeout = condition.timeout.filter(|&timeout| timeout <= limit.time);
        let limit = timeout.map_or(limit, |time| Limit {
            time,
            is_timeout: true,
        });
        let keeps_partial = condition.fallback.is_some();
        let (what, is_new, mark) = (
            condition.what.clone(),
            !self.may_end(id)?,
            allotted.order.len(),
        );
        let mut met = Vec::new();
        let found = match &what {
            What::Group { all, members, .. } => {
                met = self.judge_members(*all, members, limit, allotted)?;
                let at = met
                    .iter()
                    .map(|(_, member)| member.at)
                    .max()
                    .unwrap_or_default();
                (met.len() == if *all { members.len() } else { 1 }).then_some((at, End::Met))
            }
            single => self.look_for(id, single, is_new, allotted)?,
        };
        // What has arrived has arrived, even by a clock that is ahead of this one.
        let counts = |at: Time| at <= limit.time || (!limit.is_timeout && what.due().is_none());
        if let Some((at, end)) = found.filter(|(at, _)| counts(*at)) {
            return Ok(verdict(at.min(limit.time), end, met));
        }
        if timeout.is_none() || !keeps_partial || met.is_empty() {
            allotted.give_back_since(mark);
            met.clear();
        }
        Ok(timeout.and_then(|at| verdict(at, End::TimedOut, met)))
    }

    /// A cancel ends the waits that are open, or if there are none the next. Those after it are the run's to clean up with.
    pub(super) fn is_cancelled(&self, condition: &Condition) -> bool {
        self.context.run.halt_at.is_some()
            && condition.what.can_be_cancelled()
            && self
                .state
                .carried
                .cancel_seen_in
                .is_none_or(|version| condition.made_in < version)
    }

    /// For `all`, every member that is met. For `any`, the one that was met first.
    fn judge_members(
        &mut self,
        all: bool,
        members: &[u32],
        limit: Limit,
        allotted: &mut Allotted,
    ) -> Result<Vec<(u32, Verdict)>> {
        let mut met = Vec::new();
        for (position, &member) in (0..).zip(members) {
            let mark = allotted.order.len();
            let verdict = self
                .judge_by(member, limit, allotted)?
                .filter(|verdict| !matches!(verdict.end, End::TimedOut));
            if !all || verdict.is_none() {
                allotted.give_back_since(mark);
            }
            met.extend(verdict.map(|verdict| (position, verdict)));
        }
        if !all
            && let Some(first) = met
                .iter()
                .min_by_key(|(_, verdict)| verdict.at)
                .map(|(position, _)| *position)
        {
            // Again, to keep what the winner was allotted and no other's.
            met = Vec::from_iter(
                self.judge_by(members[first as usize], limit, allotted)?
                    .map(|verdict| (first, verdict)),
            );
        }
        Ok(met)
    }

    fn look_for(
        &mut self,
        id: u32,
        what: &What,
        is_new: bool,
        allotted: &mut Allotted,
    ) -> Result<Option<(Time, End)>> {
        if let Some(found) = allotted.by_condition.get(&id) {
            return Ok(Some(found.clone()));
        }
        let stored = &mut self.context.stored;
        Ok(match what {
            What::Pause(due) | What::Snooze(due) | What::Sleep(due) => Some((*due, End::Met)),
            What::Response { topic, .. } => stored
                .arrival(topic, 0)?
                .map(|arrival| (arrival.arrived_at, End::Met)),
            What::Signal(name) => self.next_message(id, signal_topic(name), allotted)?,
            What::Link { topic, .. } => self.next_message(id, topic.clone(), allotted)?,
            What::Event { name, key, matcher } => {
                // Once it is listening, whoever publishes notes why an event does not match.
                let event = self.next_event(name, key, matcher, is_new, &allotted.events)?;
                allotted.add(id, event.map(|event| (event.at, End::Event(event))))
            }
            What::Child(child) => {
                stored
                    .read(|store, run| store.child(run, child))?
                    .and_then(|found| {
                        Some((
                            found.ended_at?,
                            End::Value(child_result(
                                child,
                                found.status,
                                found.result,
                                found.failure,
                            )),
                        ))
                    })
            }
            What::Latch(group) if self.effects.filled_latches.contains(group) => None,
            What::Latch(group) => stored
                .read(|store, run| store.latch_opened(run, group))?
                .map(|at| (at, End::Met)),
            What::Variable { name, after } => {
                let variable = stored.read(|store, run| store.variable(run.tenant, name))?;
                variable
                    .filter(|variable| variable.version > *after)
                    .map(|variable| {
                        let data = format!(
                            r#"{{"value":{},"version":{}}}"#,
                            variable.value.as_str(),
                            variable.version
                        );
                        (variable.updated_at, End::Value(Ok(data)))
                    })
            }
            What::Answer { .. } if is_new => None,
            What::Answer { question, .. } => stored
                .read(|store, run| store.answer(&stored.keys, run.tenant, question))?
                .map(|(at, answer)| (at, End::Value(answer))),
            What::Group { .. } => unreachable!("a group is judged by its members"),
        })
    }

    /// The oldest that is neither taken nor another's.
    fn next_message(
        &mut self,
        id: u32,
        topic: String,
        allotted: &mut Allotted,
    ) -> Result<Option<(Time, End)>> {
        let others = allotted.messages.get(&topic).copied().unwrap_or(0);
        let arrival = self.context.stored.arrival(&topic, others)?;
        Ok(allotted.add(
            id,
            arrival.map(|arrival| (arrival.arrived_at, End::Message(topic, arrival))),
        ))
    }
}

fn child_result(
    child: &Name,
    status: Status,
    result: Option<Json>,
    failure: Option<Json>,
) -> Result<String, Error> {
    if status == Status::Succeeded {
        return Ok(result.as_ref().map_or("null", Json::as_str).to_owned());
    }
    let failure =
        failure.and_then(|failure| serde_json::from_str::<crate::Failure>(failure.as_str()).ok());
    let why = failure
        .map(|failure| format!(": {}", failure.message))
        .unwrap_or_default();
    Err(Code::ChildFailed.error(format!("child {child} {}{why}", status.as_ending())))
}
