//! Ends a condition as it was judged, and takes what met it.

use anyhow::Result;
use serde::Serialize;

use super::judge::{End, Verdict};
use super::{Condition, Ended, What};
use crate::guest::Host;
use crate::store::{Command, Delivery};
use crate::{Code, Error, Json, Name, Status, Time, limits, versioned};

#[derive(Serialize)]
struct Member {
    id: Name,
    status: Status,
    result: Option<Json>,
    failure: Option<Json>,
}

impl Host {
    pub(super) fn record(&mut self, verdict: Verdict, now: Time) -> Result<()> {
        let condition: &Condition = self.get(verdict.id)?;
        if condition.ended.is_some() {
            return Ok(());
        }
        let what = condition.what.clone();
        let mut ended = Ended {
            happened_at: verdict.at,
            met: verdict.met.iter().map(|(position, _)| *position).collect(),
            ..Ended::at(now)
        };
        match (verdict.end, &what) {
            (End::Met, What::Latch(group)) => ended.data = self.latch_results(group)?.map(Some),
            (End::Met, _) => {}
            (End::TimedOut, _) => ended.timed_out = true,
            (End::Cancelled, _) => {
                self.state
                    .carried
                    .cancel_seen_in
                    .get_or_insert(self.context.run.version);
                ended.data = Err(Code::Cancelled.error("the run has been cancelled"));
            }
            (End::Message(topic, arrival), _) => {
                let Delivery { data, question } =
                    versioned::decode(&self.context.stored.take(&topic, arrival.message)?)?;
                (ended.data, ended.question) = (Ok(Some(data)), question);
                if let What::Link { name, .. } = &what {
                    self.state.carried.links.answered(name, &topic);
                }
                self.effects.taken.push((topic, arrival.message));
            }
            (End::Event(event), _) => ended.data = Ok(Some(self.state.carried.cursors.take(event))),
            (End::Value(value), _) => ended.data = value.map(Some),
        }
        if let What::Answer { question, .. } = what {
            self.effects.commands.push(Command::Forget(question));
        }
        self.hold(
            ended
                .data
                .as_ref()
                .map_or(0, |data| data.as_ref().map_or(0, String::len)),
        )?;
        self.get_mut::<Condition>(verdict.id)?.ended = Some(ended);
        verdict
            .met
            .into_iter()
            .try_for_each(|(_, member)| self.record(member, now))
    }

    fn latch_results(&self, group: &Name) -> Result<Result<String, Error>> {
        let members = self
            .context
            .stored
            .read(|store, run| store.latch_members(run, group, limits::JSON_BYTES))?;
        let Some(members) = members else {
            return Ok(Err(Code::TooLarge.error(format!(
                "the children of group {group} have all ended, but their results are too large together; ask for each child's"
            ))));
        };
        let members = members.into_iter().map(|it| Member {
            id: it.run,
            status: it.status,
            result: it.result,
            failure: it.failure,
        });
        Ok(Ok(serde_json::to_string(&members.collect::<Vec<_>>())?))
    }

    /// Lets the database forget what only this condition could have read.
    pub(in crate::guest) fn condition_dropped(&mut self, condition: Condition) {
        match (condition.what, condition.ended) {
            (What::Response { topic, .. }, _) => self.effects.abandoned.push(topic),
            (What::Answer { question, .. }, None) => {
                self.effects.commands.push(Command::Forget(question))
            }
            _ => {}
        }
    }
}
