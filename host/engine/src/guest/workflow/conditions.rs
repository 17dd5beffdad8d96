//! The methods of `condition`.

use std::task::{Poll, ready};

use anyhow::{Result, bail, ensure};
use hibernal_snapshot::abi::Borrow;
use hibernal_snapshot::{Interface, record};

use super::{Answer, answer};
use crate::guest::Host;
use crate::guest::condition::{Condition, Ended};
use crate::guest::wasi::poll::Pollable;
use crate::keys::Sealed;
use crate::store::Command;
use crate::{Code, Json, Name, Time, limits, versioned};

record! {
    pub struct Outcome {
        pub target: Option<i64>,
        pub resumed_at: i64,
        pub waited_ms: u64,
        pub waited_seconds: f64,
        pub timed_out: bool,
        pub met: Vec<u32>,
        pub data: Option<String>,
    }
}

type This = Borrow<Condition>;

pub fn link(types: &mut Interface<Host>) {
    types
        .parking("[method]condition.wait", wait)
        .func(
            "[method]condition.subscribe",
            |host: &mut Host, this: This| {
                host.get(this)?;
                host.add(Pollable(Some(this.0)))
            },
        )
        .func(
            "[method]condition.timeout",
            |host: &mut Host, this: This, after: String| {
                change(host, this, |condition| {
                    timeout(condition.since, &after).map(|at| condition.timeout = Some(at))
                })
            },
        )
        .func(
            "[method]condition.timeout-at",
            |host: &mut Host, this: This, when: String| {
                let (now, zone) = (host.now(), host.zone()?);
                change(host, this, |condition| {
                    timeout_at(&when, now, zone).map(|at| condition.timeout = Some(at))
                })
            },
        )
        .func(
            "[method]condition.continue-on-timeout",
            |host: &mut Host, this: This, default: Option<String>| {
                host.hold(default.as_ref().map_or(0, String::len))?;
                change(host, this, |condition| {
                    let default = default
                        .map(|text| Json::parse(&text, "the default value"))
                        .transpose()?;
                    condition.fallback = Some(default.map(|json| json.as_str().to_owned()));
                    Ok(())
                })
            },
        )
        .func(
            "[method]condition.reply",
            |host: &mut Host, this: This, json: String| {
                answer(|| {
                    reply(
                        host,
                        this,
                        Ok(Json::parse(&json, "the reply")?.as_str().to_owned()),
                    )
                })
            },
        )
        .func(
            "[method]condition.refuse",
            |host: &mut Host, this: This, reason: String| {
                answer(|| {
                    limits::check_bytes(reason.len(), limits::FAILURE_TEXT_BYTES, "the reason")?;
                    reply(host, this, Err(Code::Refused.error(reason)))
                })
            },
        );
}

pub fn timeout(since: Time, after: &str) -> crate::Result<Time> {
    since.limit_after(hibernal_when::duration(after)?, "a timeout")
}

pub fn timeout_at(when: &str, now: Time, zone: chrono_tz::Tz) -> crate::Result<Time> {
    Ok(hibernal_when::until(when, &Default::default(), now.to_utc(), zone)?.into())
}

fn change(
    host: &mut Host,
    this: This,
    change: impl FnOnce(&mut Condition) -> crate::Result<()>,
) -> Answer<()> {
    answer(|| {
        let condition = host.get_mut(this)?;
        ensure!(
            condition.ended.is_none(),
            Code::Conflict.error("this wait has already ended")
        );
        Ok(change(condition)?)
    })
}

/// A reply to a sender who does not wait for one is no error: the run cannot know.
fn reply(host: &mut Host, this: This, reply: crate::Result<String>) -> Result<()> {
    let Some(ended) = &mut host.get_mut(this)?.ended else {
        bail!(Code::Conflict.error("there is nothing to reply to until this wait has ended"));
    };
    Ok(ended
        .question
        .take()
        .map_or(Ok(()), |question| host.send_reply(question, &reply))?)
}

impl Host {
    pub(crate) fn send_reply(
        &mut self,
        question: Name,
        reply: &crate::Result<String>,
    ) -> crate::Result<()> {
        let stored = &self.context.stored;
        let owner = stored.run.tenant.run(question.clone());
        let sealed = stored
            .keys
            .seal(&owner, Sealed::Reply, &versioned::encode(reply));
        self.command(Command::Reply(question, sealed))
    }
}

fn wait(host: &mut Host, this: This) -> Poll<Answer<Outcome>> {
    let ended = ready!(host.settle(this.0))?;
    let condition = host.get(this)?;
    Poll::Ready(answer(|| outcome(condition, ended)))
}

pub fn outcome(condition: &Condition, ended: Ended) -> Result<Outcome> {
    let waited = ended.resumed_at.since(condition.since);
    let data = match (ended.timed_out, &condition.fallback) {
        (false, _) => ended.data?,
        (true, Some(default)) => default.clone(),
        (true, None) => {
            bail!(Code::TimedOut.error(format!(
                "the wait for {} timed out at {}",
                condition.what, ended.happened_at
            )))
        }
    };
    Ok(Outcome {
        target: condition.what.due().or(condition.timeout).map(Time::millis),
        resumed_at: ended.resumed_at.millis(),
        waited_ms: waited.as_millis() as u64,
        waited_seconds: waited.as_secs_f64(),
        timed_out: ended.timed_out,
        met: ended.met,
        data,
    })
}
