//! The one kind of wait. Pauses, signals, events, links, children, groups, sleeps and responses are all conditions.
//!
//! Whether one is met is worked out afresh from the clock and the database, by the times at
//! which things happened: a signal that came before its timeout wins, however late the
//! run gets to look. A message or an event is taken only when the guest is handed the outcome.
//!
//! No condition ends in the slice that made it. So every wait is committed, however
//! short, and no loop of waits keeps a thread.

mod cursors;
mod judge;
mod park;
mod record;

use std::task::Poll;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::cursors::Cursors;
use self::judge::{Allotted, End, Verdict};
pub use self::park::Wait;
use super::Host;
use crate::event::{self, Matcher};
use crate::{Error, Name, Stream, Time};

#[derive(Serialize, Deserialize)]
pub struct Condition {
    pub what: What,
    pub since: Time,
    made_in: i64,
    pub timeout: Option<Time>,
    /// Set if a timeout is an outcome, with this as its data.
    pub fallback: Option<Option<String>>,
    pub ended: Option<Ended>,
    /// The id of the step that waits for it, in a workflow file.
    pub step: Option<std::sync::Arc<str>>,
}

/// A stored format: add to the end only.
#[derive(Clone, Serialize, Deserialize)]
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
    Link {
        name: Name,
        topic: String,
    },
    /// The key is empty if there is none.
    Event {
        name: Name,
        key: String,
        matcher: Matcher,
    },
    Child(Name),
    Latch(Name),
    Variable {
        name: Name,
        after: i64,
    },
    /// To a command: from the run that it names, or else from the host.
    Answer {
        question: Name,
        from: Option<Name>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ended {
    pub happened_at: Time,
    pub resumed_at: Time,
    pub timed_out: bool,
    pub met: Vec<u32>,
    pub data: Result<Option<String>, Error>,
    /// If whoever met it waits for a reply.
    pub question: Option<Name>,
}

impl Ended {
    pub fn at(now: Time) -> Self {
        Self {
            happened_at: now,
            resumed_at: now,
            timed_out: false,
            met: Vec::new(),
            data: Ok(None),
            question: None,
        }
    }
}

pub fn signal_topic(name: &Name) -> String {
    format!("signal:{name}")
}

impl What {
    /// Its kind and its name, for people.
    pub fn describe(&self) -> (&'static str, Option<&str>) {
        match self {
            Self::Pause(_) => ("pause", None),
            Self::Snooze(_) => ("snooze", None),
            Self::Sleep(_) => ("sleep", None),
            Self::Signal(name) => ("signal", Some(name.as_str())),
            Self::Response { host, .. } => ("response", Some(host)),
            Self::Group { all: true, .. } => ("all", None),
            Self::Group { all: false, .. } => ("any", None),
            Self::Link { name, .. } => ("link", Some(name.as_str())),
            Self::Event { name, key, .. } if *name == event::receipt_event() => {
                ("receipt", Some(key))
            }
            Self::Event { name, .. } => ("event", Some(name.as_str())),
            Self::Child(id) => ("child", Some(id.as_str())),
            Self::Latch(group) => ("children", Some(group.as_str())),
            Self::Variable { name, .. } => ("variable", Some(name.as_str())),
            Self::Answer {
                from: Some(run), ..
            } => ("reply", Some(run.as_str())),
            Self::Answer { from: None, .. } => ("host", None),
        }
    }

    pub fn due(&self) -> Option<Time> {
        match *self {
            Self::Pause(due) | Self::Snooze(due) | Self::Sleep(due) => Some(due),
            _ => None,
        }
    }

    /// What is already on its way is let arrive, and a sleep has no way to report it.
    fn can_be_cancelled(&self) -> bool {
        !matches!(
            self,
            Self::Sleep(_) | Self::Response { .. } | Self::Answer { from: None, .. }
        )
    }
}

impl std::fmt::Display for What {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (kind, name) = self.describe();
        out.write_str(kind)?;
        name.map_or(Ok(()), |name| write!(out, " {name}"))
    }
}

impl Condition {
    pub fn members(&self) -> &[u32] {
        match &self.what {
            What::Group { members, .. } => members,
            _ => &[],
        }
    }
}

impl Host {
    pub(super) fn condition(&self, what: What, since: Time) -> Condition {
        Condition {
            what,
            since,
            made_in: self.context.run.version,
            timeout: None,
            fallback: None,
            ended: None,
            step: None,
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
                self.judge_for_good(id, now, &mut allotted)?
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
        if let Some(&position) = first.first() {
            self.note_wake(ids[position], "")?;
        } else if may_park {
            self.park_on(ids, now, earliest.is_some())?;
            return Poll::Pending;
        }
        Poll::Ready(Ok(first))
    }

    /// Ends the condition and takes what met it, or else parks.
    pub(super) fn settle(&mut self, id: u32) -> Poll<Result<Ended>> {
        let now = self.now();
        match self.judge_for_good(id, now, &mut Allotted::default())? {
            Some(verdict) if self.may_end(id)? => Poll::Ready(self.end(verdict, now)),
            verdict => {
                self.park_on(&[id], now, verdict.is_some())?;
                Poll::Pending
            }
        }
    }

    /// As [`Self::settle`], for one of several that [`Self::park_since`] then parks on together.
    pub fn settle_if_over(&mut self, id: u32) -> Result<Option<Ended>> {
        if !self.may_end(id)? {
            return Ok(None);
        }
        let now = self.now();
        let verdict = self.judge_for_good(id, now, &mut Allotted::default())?;
        verdict.map(|verdict| self.end(verdict, now)).transpose()
    }

    /// Each of these is new, or has been found not to be over at some time from `since` on.
    pub fn park_since(&mut self, ids: &[u32], since: Time) -> Result<()> {
        let mut over = false;
        for &id in ids {
            over |= !self.may_end(id)? && self.is_over(id)?;
        }
        self.park_on(ids, since, over)
    }

    fn end(&mut self, verdict: Verdict, now: Time) -> Result<Ended> {
        let id = verdict.id;
        if let (Some(observer), condition @ Condition { ended: None, .. }) =
            (&self.context.config.observer, self.get(id)?)
            && !matches!(verdict.end, End::Cancelled)
        {
            observer.ended(
                &self.context,
                condition,
                matches!(verdict.end, End::TimedOut),
            );
        }
        self.note_wake(verdict.cause(), verdict.how())?;
        self.record(verdict, now)?;
        Ok(self
            .get::<Condition>(id)?
            .ended
            .clone()
            .expect("it was recorded"))
    }

    fn may_end(&self, id: u32) -> Result<bool> {
        let condition: &Condition = self.get(id)?;
        Ok(condition.made_in != self.context.run.version || condition.ended.is_some())
    }

    /// The first thing to end in a slice is what woke it.
    fn note_wake(&mut self, id: u32, how: &str) -> Result<()> {
        if std::mem::replace(&mut self.effects.wake_noted, true) {
            return Ok(());
        }
        let note = format!("{}{how}", self.get::<Condition>(id)?.what);
        self.print(Stream::Woke, note.as_bytes())
    }

    /// Carries out `hibernal runs wake`: what was waiting for a time then is due then.
    ///
    /// A language's sleep is moved only if the run waited for nothing else, since it may be a
    /// timeout. Its clock moves with it, or the language would only sleep again.
    pub(super) fn apply_wake(&mut self) {
        let Some(woken_at) = self
            .context
            .run
            .woken_at
            .filter(|&at| Some(at) != self.state.woken_at)
        else {
            return;
        };
        self.state.woken_at = Some(woken_at);
        let mut skipped = None;
        for condition in self
            .state
            .resources
            .conditions()
            .filter(|it| it.since <= woken_at && it.ended.is_none())
        {
            match &mut condition.what {
                What::Pause(due) | What::Snooze(due) => *due = woken_at.min(*due),
                What::Sleep(due) if *due > woken_at => {
                    skipped = skipped.into_iter().chain([due.0 - woken_at.0]).min()
                }
                _ => {}
            }
        }
        if let Some(skipped) = skipped.filter(|_| self.context.run.status == crate::Status::Snoozed)
        {
            self.state.monotonic.skip(skipped);
            for condition in self.state.resources.conditions() {
                if let What::Sleep(due) = &mut condition.what {
                    due.0 -= skipped;
                }
            }
        }
    }
}
