//! What a run that parks on some conditions must be woken by.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::{Condition, What};
use crate::event::{Matcher, variable_event};
use crate::guest::{Host, Stop};
use crate::store::Listener;
use crate::{Awaited, Status, Time};

/// How many of the things that a run waits for are shown to people.
const MAX_SHOWN: usize = 16;

#[derive(Default)]
pub struct Wait {
    pub wake_at: Option<Time>,
    /// Whether anything but the clock wakes it.
    pub listening: bool,
    pub listeners: Vec<Listener>,
    /// Whether `hibernal runs wake` has something to move.
    pub has_timers: bool,
    pub waiting_for: Vec<Awaited>,
    pub is_checkpoint: bool,
    /// Those of a workflow file that it is parked at.
    pub steps: BTreeSet<Arc<str>>,
}

impl Wait {
    pub fn checkpoint(now: Time) -> Self {
        Self {
            wake_at: Some(now),
            waiting_for: vec![Awaited::new("checkpoint", None, None)],
            is_checkpoint: true,
            ..Self::default()
        }
    }

    pub fn status(&self) -> Status {
        match (self.is_checkpoint, self.listening) {
            (true, _) => Status::Running,
            (_, true) => Status::Waiting,
            _ => Status::Snoozed,
        }
    }

    /// With spaces between. There are few enough to fit in an index.
    pub fn shown_steps(&self) -> Option<String> {
        let shown = self.steps.iter().take(2 * MAX_SHOWN).map(|step| &**step);
        (!self.steps.is_empty()).then(|| Vec::from_iter(shown).join(" "))
    }

    fn wake_by(&mut self, time: Time) {
        self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
    }

    fn add(&mut self, Condition { what, step, .. }: &Condition, timeout: Option<Time>) {
        self.steps.extend(step.clone());
        self.listening |= what.due().is_none();
        self.has_timers |= matches!(what, What::Pause(_) | What::Snooze(_));
        self.listeners.extend(match what.clone() {
            What::Event { name, key, matcher } => Some(Listener { name, key, matcher }),
            What::Variable { name, .. } => Some(Listener {
                name: variable_event(&name),
                key: String::new(),
                matcher: Matcher::default(),
            }),
            _ => None,
        });
        if self.waiting_for.len() < MAX_SHOWN {
            let (kind, name) = what.describe();
            self.waiting_for.push(Awaited {
                step: step.as_deref().map(str::to_owned),
                ..Awaited::new(kind, name, what.due().into_iter().chain(timeout).min())
            });
        }
    }
}

impl Host {
    /// `over` says that one of them has ended already, and only its commit is awaited.
    pub(super) fn park_on(&mut self, ids: &[u32], now: Time, over: bool) -> Result<()> {
        let (mut wait, mut only_sleeps) = (Wait::default(), true);
        if over {
            wait.wake_by(now);
        }
        // A time that has passed since the run's row was read is for the next slice to judge.
        let now = now.min(self.context.run.read_at);
        let mut open: Vec<(u32, Option<Time>)> = ids.iter().rev().map(|&id| (id, None)).collect();
        while let Some((id, outer_timeout)) = open.pop() {
            let condition: &Condition = self.get(id)?;
            only_sleeps &= matches!(condition.what, What::Sleep(_));
            if condition.ended.is_some()
                || (!over && condition.timeout.is_some_and(|timeout| timeout <= now))
            {
                continue;
            }
            let times = [condition.what.due(), condition.timeout]
                .into_iter()
                .flatten();
            times
                .filter(|&time| time > now)
                .for_each(|time| wait.wake_by(time));
            let timeout = condition.timeout.into_iter().chain(outer_timeout).min();
            match &condition.what {
                What::Response { sent: false, .. } => {}
                What::Group { members, .. } => {
                    open.extend(members.iter().rev().map(|&member| (member, timeout)))
                }
                _ => wait.add(condition, timeout),
            }
        }
        if only_sleeps && self.context.run.halt_at.is_some() && !self.has_seen_cancel() {
            bail!(Stop::Halt);
        }
        ensure!(
            wait.listening || wait.wake_at.is_some(),
            "the step waits for the response to a request whose body it has not finished"
        );
        wait.has_timers |= !wait.listening;
        self.effects.wait = wait;
        Ok(())
    }
}
