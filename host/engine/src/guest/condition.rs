//! The one kind of wait. Pauses, snoozes, signals, groups, sleeps and responses are all conditions.
//!
//! Whether one is met is worked out afresh from the clock and the inbox, by the times at
//! which things happened: a signal that came before its timeout wins, however late the
//! run gets to look. A message is taken only when the guest is handed the outcome.
//!
//! No condition ends in the slice that made it. So every wait is committed, however
//! short, and no loop of waits keeps a thread.

use std::collections::HashMap;
use std::task::Poll;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Host;
use crate::store::Arrival;
use crate::{Awaited, Name, Status, Time};

/// How many of the things that a run waits for are shown to people.
const MAX_SHOWN: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Condition {
    pub what: What,
    pub since: Time,
    made_in: i64,
    pub timeout: Option<Time>,
    /// Set if a timeout is an outcome, with this as its data.
    pub fallback: Option<Option<String>>,
    pub ended: Option<Ended>,
}

/// A stored format: add to the end only.
#[derive(Serialize, Deserialize)]
pub enum What {
    Pause(Time),
    Snooze(Time),
    /// A language's own.
    Sleep(Time),
    Signal(Name),
    /// Its messages stay in the inbox until the condition is dropped.
    Response {
        topic: String,
        host: String,
        sent: bool,
    },
    Group {
        all: bool,
        members: Vec<u32>,
        size: usize,
        depth: usize,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ended {
    pub happened_at: Time,
    pub resumed_at: Time,
    pub timed_out: bool,
    pub met: Vec<u32>,
    pub data: Option<String>,
}

impl Ended {
    pub fn at(now: Time) -> Self {
        Self {
            happened_at: now,
            resumed_at: now,
            timed_out: false,
            met: Vec::new(),
            data: None,
        }
    }
}

/// Why a run parks, and what wakes it.
#[derive(Default)]
pub struct Wait {
    pub wake_at: Option<Time>,
    pub listening: bool,
    pub waiting_for: Vec<Awaited>,
    pub is_checkpoint: bool,
}

impl Wait {
    pub fn status(&self) -> Status {
        match (self.is_checkpoint, self.listening) {
            (true, _) => Status::Running,
            (_, true) => Status::Waiting,
            _ => Status::Snoozed,
        }
    }

    fn wake_by(&mut self, time: Time) {
        self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
    }
}

pub fn signal_topic(name: &Name) -> String {
    format!("signal:{name}")
}

impl Condition {
    pub fn members(&self) -> &[u32] {
        match &self.what {
            What::Group { members, .. } => members,
            _ => &[],
        }
    }

    pub fn response_topic(self) -> Option<String> {
        match self.what {
            What::Response { topic, .. } => Some(topic),
            _ => None,
        }
    }

    pub fn due(&self) -> Option<Time> {
        match self.what {
            What::Pause(due) | What::Snooze(due) | What::Sleep(due) => Some(due),
            _ => None,
        }
    }
}

/// How a condition would end if it were settled now.
struct Verdict {
    id: u32,
    at: Time,
    timed_out: bool,
    signal: Option<Arrival>,
    /// The members that were met, with their positions.
    met: Vec<(u32, Verdict)>,
}

/// The signals that conditions judged together have been allotted, in order.
#[derive(Default)]
struct Allotted {
    by_condition: HashMap<u32, Arrival>,
    by_topic: HashMap<String, usize>,
    order: Vec<(u32, String)>,
}

impl Allotted {
    fn give_back_since(&mut self, mark: usize) {
        for (id, topic) in self.order.drain(mark..) {
            self.by_condition.remove(&id);
            *self.by_topic.entry(topic).or_default() -= 1;
        }
    }
}

impl Host {
    pub(super) fn condition(&self, what: What, since: Time) -> Condition {
        Condition {
            what,
            since,
            made_in: self.context.version,
            timeout: None,
            fallback: None,
            ended: None,
        }
    }

    /// Whether it has been met or has timed out, with no regard to when it was made.
    pub(super) fn is_over(&mut self, id: u32) -> Result<bool> {
        Ok(self
            .judge(id, self.now(), &mut Allotted::default())?
            .is_some())
    }

    /// The positions of those that ended first, or else parks.
    ///
    /// Later ones wait for the next call, so that guests see them in order after a long absence.
    pub(super) fn first_over(&mut self, ids: &[u32], may_park: bool) -> Poll<Result<Vec<usize>>> {
        let (now, mut allotted, mut over) = (self.now(), Allotted::default(), Vec::new());
        for (position, &id) in ids.iter().enumerate() {
            over.extend(
                self.judge(id, now, &mut allotted)?
                    .map(|verdict| (verdict.at, position)),
            );
        }
        let earliest = over.iter().map(|&(at, _)| at).min();
        let mut first = Vec::new();
        for &(_, position) in over.iter().filter(|(at, _)| Some(*at) == earliest) {
            if self.may_end(ids[position])? {
                first.push(position);
            }
        }
        if !first.is_empty() || !may_park {
            return Poll::Ready(Ok(first));
        }
        self.park_on(ids, now, earliest.is_some())?;
        Poll::Pending
    }

    /// Ends the condition and takes its messages, or else parks.
    pub(super) fn settle(&mut self, id: u32) -> Poll<Result<()>> {
        let now = self.now();
        match self.judge(id, now, &mut Allotted::default())? {
            Some(verdict) if self.may_end(id)? => Poll::Ready(self.record(verdict, now)),
            verdict => {
                self.park_on(&[id], now, verdict.is_some())?;
                Poll::Pending
            }
        }
    }

    fn may_end(&self, id: u32) -> Result<bool> {
        let condition: &Condition = self.get(id)?;
        Ok(condition.made_in != self.context.version || condition.ended.is_some())
    }

    /// Counts only what happened by `limit`.
    fn judge(&mut self, id: u32, limit: Time, allotted: &mut Allotted) -> Result<Option<Verdict>> {
        let condition: &Condition = self.get(id)?;
        let verdict = |at, timed_out| Verdict {
            id,
            at,
            timed_out,
            signal: None,
            met: Vec::new(),
        };
        if let Some(ended) = &condition.ended {
            return Ok(Some(verdict(ended.happened_at, ended.timed_out)));
        }
        let timeout = condition.timeout.filter(|&timeout| timeout <= limit);
        let (limit, keeps_partial) = (timeout.unwrap_or(limit), condition.fallback.is_some());
        let (mark, mut partial) = (allotted.order.len(), Vec::new());
        let met = match &condition.what {
            &(What::Pause(due) | What::Snooze(due) | What::Sleep(due)) => Some(verdict(due, false)),
            What::Response { topic, .. } => {
                let topic = topic.clone();
                self.context
                    .stored
                    .arrival(&topic, 0)?
                    .map(|arrival| verdict(arrival.at, false))
            }
            What::Signal(name) => {
                let signal = self.allot(id, signal_topic(name), allotted)?;
                signal.map(|arrival| Verdict {
                    signal,
                    ..verdict(arrival.at, false)
                })
            }
            What::Group { all, members, .. } => {
                let (all, members) = (*all, members.clone());
                partial = self.judge_members(all, &members, limit, allotted)?;
                let complete = partial.len() == if all { members.len() } else { 1 };
                let at = partial
                    .iter()
                    .map(|(_, member)| member.at)
                    .max()
                    .unwrap_or_default();
                complete.then(|| Verdict {
                    met: std::mem::take(&mut partial),
                    ..verdict(at, false)
                })
            }
        };
        if let Some(met) = met.filter(|met| met.at <= limit) {
            return Ok(Some(met));
        }
        if timeout.is_none() || !keeps_partial || partial.is_empty() {
            allotted.give_back_since(mark);
            partial.clear();
        }
        Ok(timeout.map(|at| Verdict {
            met: partial,
            ..verdict(at, true)
        }))
    }

    /// For `all`, every member that is met. For `any`, the one that was met first.
    fn judge_members(
        &mut self,
        all: bool,
        members: &[u32],
        limit: Time,
        allotted: &mut Allotted,
    ) -> Result<Vec<(u32, Verdict)>> {
        let mut met = Vec::new();
        for (position, &member) in (0..).zip(members) {
            let mark = allotted.order.len();
            let verdict = self
                .judge(member, limit, allotted)?
                .filter(|verdict| !verdict.timed_out);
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
            // Again, to keep the winner's signals and no other's.
            met = Vec::from_iter(
                self.judge(members[first as usize], limit, allotted)?
                    .map(|verdict| (first, verdict)),
            );
        }
        Ok(met)
    }

    /// Gives a condition the oldest signal that is neither taken nor another's.
    fn allot(
        &mut self,
        id: u32,
        topic: String,
        allotted: &mut Allotted,
    ) -> Result<Option<Arrival>> {
        if let Some(&arrival) = allotted.by_condition.get(&id) {
            return Ok(Some(arrival));
        }
        let others = allotted.by_topic.entry(topic.clone()).or_default();
        let arrival = self.context.stored.arrival(&topic, *others)?;
        if let Some(arrival) = arrival {
            *others += 1;
            allotted.by_condition.insert(id, arrival);
            allotted.order.push((id, topic));
        }
        Ok(arrival)
    }

    fn record(&mut self, verdict: Verdict, now: Time) -> Result<()> {
        let condition: &Condition = self.get(verdict.id)?;
        if condition.ended.is_some() {
            return Ok(());
        }
        let data = match (&condition.what, verdict.signal) {
            (What::Signal(name), Some(arrival)) => {
                let topic = signal_topic(name);
                let payload = self.context.stored.take(&topic, arrival.message)?;
                self.effects.taken.push((topic, arrival.message));
                Some(String::from_utf8(payload)?)
            }
            _ => None,
        };
        self.hold(data.as_ref().map_or(0, String::len))?;
        self.get_mut::<Condition>(verdict.id)?.ended = Some(Ended {
            happened_at: verdict.at,
            resumed_at: now,
            timed_out: verdict.timed_out,
            met: verdict.met.iter().map(|(position, _)| *position).collect(),
            data,
        });
        verdict
            .met
            .into_iter()
            .try_for_each(|(_, member)| self.record(member, now))
    }

    /// `over` says that one of them has ended already, and only its commit is awaited.
    fn park_on(&mut self, ids: &[u32], now: Time, over: bool) -> Result<()> {
        let mut wait = Wait::default();
        if over {
            wait.wake_by(now);
        }
        let mut open: Vec<(u32, Option<Time>)> = ids.iter().rev().map(|&id| (id, None)).collect();
        while let Some((id, outer_timeout)) = open.pop() {
            let condition: &Condition = self.get(id)?;
            if condition.ended.is_some()
                || (!over && condition.timeout.is_some_and(|timeout| timeout <= now))
            {
                continue;
            }
            let times = [condition.due(), condition.timeout].into_iter().flatten();
            times
                .filter(|&time| time > now)
                .for_each(|time| wait.wake_by(time));
            let timeout = condition.timeout.into_iter().chain(outer_timeout).min();
            let (kind, name) = match &condition.what {
                What::Pause(_) => ("pause", None),
                What::Snooze(_) => ("snooze", None),
                What::Sleep(_) => ("sleep", None),
                What::Signal(name) => ("signal", Some(name.as_str())),
                What::Response { sent: false, .. } => continue,
                What::Response { host, .. } => ("response", Some(host.as_str())),
                What::Group { members, .. } => {
                    open.extend(members.iter().rev().map(|&member| (member, timeout)));
                    continue;
                }
            };
            wait.listening |= name.is_some();
            if wait.waiting_for.len() < MAX_SHOWN {
                wait.waiting_for.push(Awaited {
                    kind: kind.to_owned(),
                    name: name.map(str::to_owned),
                    until: condition.due().into_iter().chain(timeout).min(),
                });
            }
        }
        anyhow::ensure!(
            wait.listening || wait.wake_at.is_some(),
            "the step waits for the response to a request whose body it has not finished"
        );
        self.effects.wait = wait;
        Ok(())
    }
}
