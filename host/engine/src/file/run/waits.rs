//! Makes the host's conditions from a file's waits, and outputs from how they end.

use std::time::Duration;

use chrono::TimeDelta;
use hibernal_snapshot::abi::{Borrow, Own};
use serde::Serialize;

use super::Slice;
use super::steps::{Path, Stage};
use super::stop::{Flow, Problem, Stop};
use crate::file::tree::{Fields, Step};
use crate::guest::workflow::conditions::{self, Outcome};
use crate::guest::workflow::{EventOptions, arrivals, waits};
use crate::guest::{Condition, What};
use crate::template::to_json;
use crate::{Code, Json, Result, Stream, Time};

#[derive(Serialize)]
struct Output {
    data: Json,
    timed_out: bool,
    met: Vec<u32>,
    target: Option<Time>,
    resumed_at: Time,
    waited_ms: u64,
    waited_seconds: f64,
}

/// None if it is no pause.
pub fn pause_length(wait: &Fields) -> Option<Result<TimeDelta>> {
    if let Some(range) = wait.object("random") {
        return Some(waits::random_length(range.text("min"), range.text("max")));
    }
    wait.has("for").then(|| match wait.text("unit") {
        None => waits::length_or(wait.text("for"), 1),
        Some(unit) => match wait.string("for").trim().parse() {
            Ok(amount) => Ok(hibernal_when::amount(amount, &unit)?),
            Err(_) => Err(Code::InvalidTime.error("with a unit, for takes a number such as 1.5")),
        },
    })
}

impl Slice<'_> {
    /// Notes a condition, to be dropped unless its step goes on to wait for it.
    pub(super) fn made(&mut self, condition: Own<Condition>) -> u32 {
        self.made.push(condition.0);
        condition.0
    }

    pub(super) fn hold_only(&mut self, step: &Step, kept: Option<u32>) -> Flow<()> {
        while let Some(condition) = self.made.pop() {
            self.host.get_mut::<Condition>(condition)?.step = Some(step.id.clone());
            if Some(condition) != kept {
                self.drop_condition(condition)?;
            }
        }
        Ok(())
    }

    pub(super) fn drop_condition(&mut self, condition: u32) -> Flow<()> {
        Ok(self.host.discard(Own::<Condition>::new(condition))?)
    }

    pub(super) fn back_off(
        &mut self,
        step: &Step,
        delay: Duration,
        problem: &Problem,
    ) -> Flow<u32> {
        let at = self.host.now().plus(delay);
        let note = format!(
            "step {} failed, and is tried again at {at}: {:.1000}",
            step.id, problem.message
        );
        self.host.print(Stream::Attempt, note.as_bytes())?;
        let condition = self.host.begin(What::Pause(at))?;
        let condition = self.made(condition);
        self.hold_only(step, Some(condition)).map(|()| condition)
    }

    pub(super) fn condition(&mut self, wait: &Fields) -> Flow<u32> {
        let condition = if let Some(length) = pause_length(wait) {
            waits::pause(self.host, length)??
        } else if wait.has("until") {
            self.snooze(hibernal_when::until, wait, "until")?
        } else if wait.has("at_time") {
            self.snooze(hibernal_when::at_time, wait, "at_time")?
        } else if wait.has("any") || wait.has("all") {
            let mut members = Vec::new();
            for member in wait.list(if wait.has("all") { "all" } else { "any" }) {
                members.push(Borrow::new(self.condition(&Fields(member))?));
            }
            waits::group(
                self.host,
                wait.has("all"),
                &members,
                &wait.string("timeout"),
            )??
        } else {
            let what = self.arrival(wait)?;
            self.host.begin(what)?
        };
        let condition = self.made(condition);
        self.limit(condition, wait)?;
        if wait.has("default") {
            let default = to_json(&wait.data("default")).map_err(Stop::invalid)?;
            self.host.get_mut::<Condition>(condition)?.fallback = Some(Some(default));
        }
        Ok(condition)
    }

    fn snooze(&mut self, read: waits::Reader, wait: &Fields, key: &str) -> Flow<Own<Condition>> {
        let options = hibernal_when::Options {
            zone: wait.text("zone"),
            modifiers: wait.text("modifiers"),
            tz_offset: wait.text("tz_offset"),
            business_day: wait.flag("business_day"),
        };
        Ok(waits::snooze(
            self.host,
            read,
            &wait.string(key),
            &options,
        )??)
    }

    fn arrival(&mut self, wait: &Fields) -> Flow<What> {
        let kinds = [
            "event", "signal", "receipt", "link", "child", "children", "variable",
        ];
        let kind = kinds
            .into_iter()
            .find(|kind| wait.has(kind))
            .unwrap_or_default();
        let name = wait.string(kind);
        Ok(match kind {
            "event" => {
                let fields = wait
                    .pairs("fields")
                    .into_iter()
                    .map(|(name, kind)| (name, kind.to_string()));
                // A key that a template left null must not fall back to the run's own.
                let key = wait.has("key").then(|| wait.string("key"));
                let options = EventOptions {
                    key,
                    fields: fields.collect(),
                    filter: wait.text("filter"),
                };
                arrivals::event(self.host, name.parse()?, options)?
            }
            "signal" => What::Signal(name.parse()?),
            "receipt" => {
                let message_id = self.noted(&name)?.unwrap_or_default();
                arrivals::receipt(self.host, &message_id, &wait.texts("types"))?
            }
            "link" => {
                let name = self.noted(&name)?.unwrap_or(name);
                arrivals::use_of_link(self.host, name.parse()?)?
            }
            "child" => arrivals::child(self.host, name.parse()?)?,
            "children" => What::Latch(name.parse()?),
            _ => arrivals::variable(
                self.host,
                name.parse()?,
                wait.whole("after_version").map(i64::cast_unsigned),
            )?,
        })
    }

    /// Gives a condition the `timeout` or the `timeout_at` among these fields.
    pub(super) fn limit(&mut self, condition: u32, fields: &Fields) -> Flow<()> {
        let since = self.host.get::<Condition>(condition)?.since;
        let timeout = if fields.has("timeout") {
            conditions::timeout(since, &fields.string("timeout"))?
        } else if fields.has("timeout_at") {
            conditions::timeout_at(&fields.string("timeout_at"), since, self.host.zone()?)?
        } else {
            return Ok(());
        };
        self.host.get_mut::<Condition>(condition)?.timeout = Some(timeout);
        Ok(())
    }

    pub(super) fn wait_for(&mut self, step: &Step, condition: u32, note: String) -> Flow<Stage> {
        if step.args.get("on_timeout").is_some() {
            self.host
                .get_mut::<Condition>(condition)?
                .fallback
                .get_or_insert(None);
        }
        Ok(Stage::Waiting { condition, note })
    }

    /// Parks the branch unless the condition has ended.
    pub(super) fn outcome(&mut self, condition: u32) -> Flow<Outcome> {
        let Some(ended) = self.host.settle_if_over(condition)? else {
            self.open.push(condition);
            return Err(Stop::Parked);
        };
        Ok(conditions::outcome(self.host.get(condition)?, ended)?)
    }

    /// The same, for a step that has a matched path and a timeout path.
    pub(super) fn outcome_and_path(
        &mut self,
        step: &Step,
        condition: u32,
    ) -> Flow<(Outcome, Stage)> {
        let outcome = self.outcome(condition);
        if let Some(ended) = &self.host.get::<Condition>(condition)?.ended
            && step.can_time_out()
            && ended.data.is_ok()
        {
            self.observe(
                step,
                if ended.timed_out {
                    "timeout"
                } else {
                    "matched"
                },
            );
        }
        let outcome = outcome?;
        let path = if outcome.timed_out {
            Path::OnTimeout
        } else {
            Path::Then
        };
        Ok((outcome, path.follow()))
    }

    pub(super) fn end_wait(&mut self, step: &Step, condition: u32) -> Flow<Stage> {
        let (outcome, path) = self.outcome_and_path(step, condition)?;
        let mut question = None;
        let data = self.data(condition, &mut question)?;
        let data = outcome.data.unwrap_or(data);
        if self.is_read(step) {
            let instant = |millis: i64| Time(millis * 1000);
            self.output(
                step,
                &Output {
                    data: Json::stored(data).map_err(|cause| Code::DamagedData.error(cause))?,
                    timed_out: outcome.timed_out,
                    met: outcome.met,
                    target: outcome.target.map(instant),
                    resumed_at: instant(outcome.resumed_at),
                    waited_ms: outcome.waited_ms,
                    waited_seconds: outcome.waited_seconds,
                },
            )?;
            self.note(step, question.as_deref())?;
        }
        Ok(path)
    }

    /// For `any` the winner's, and for `all` a list of every member's. It also finds who waits for a reply.
    fn data(&self, id: u32, question: &mut Option<String>) -> Flow<String> {
        let condition: &Condition = self.host.get(id)?;
        let Some(ended) = &condition.ended else {
            return Ok(condition
                .fallback
                .clone()
                .flatten()
                .unwrap_or_else(|| "null".into()));
        };
        if question.is_none() {
            *question = ended.question.as_ref().map(ToString::to_string);
        }
        Ok(match (&condition.what, &ended.met[..]) {
            (
                What::Group {
                    all: true, members, ..
                },
                _,
            ) => {
                let members = members.iter().map(|&member| self.data(member, question));
                format!("[{}]", members.collect::<Flow<Vec<_>>>()?.join(","))
            }
            (What::Group { members, .. }, &[winner]) => {
                self.data(members[winner as usize], question)?
            }
            _ => ended.data.clone()?.unwrap_or_else(|| "null".into()),
        })
    }
}
