//! The methods of `condition`.

use std::task::{Poll, ready};

use hibernal_snapshot::abi::Borrow;
use hibernal_snapshot::{Interface, record};

use super::Answer;
use crate::guest::Host;
use crate::guest::condition::{Condition, What};
use crate::guest::wasi::poll::Pollable;
use crate::{Code, Json, Result, Time};

record! {
    struct Outcome {
        target: Option<i64>,
        resumed_at: i64,
        waited_ms: u64,
        waited_seconds: f64,
        timed_out: bool,
        met: Vec<u32>,
        data: Option<String>,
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
                    condition.timeout = Some(timeout(condition.since, &after)?);
                    Ok(())
                })
            },
        )
        .func(
            "[method]condition.timeout-at",
            |host: &mut Host, this: This, when: String| {
                let (now, zone) = (host.now().to_utc(), host.context.zone);
                change(host, this, |condition| {
                    condition.timeout =
                        Some(hibernal_when::until(&when, &Default::default(), now, zone)?.into());
                    Ok(())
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
        );
}

pub(super) fn timeout(since: Time, after: &str) -> Result<Time> {
    since.limit_after(hibernal_when::duration(after)?, "a timeout")
}

fn change(
    host: &mut Host,
    this: This,
    change: impl FnOnce(&mut Condition) -> Result<()>,
) -> Answer<()> {
    let condition = host.get_mut(this)?;
    let changed = match condition.ended {
        Some(_) => Err(Code::Conflict.error("this wait has already ended")),
        None => change(condition),
    };
    Ok(changed.map_err(Into::into))
}

fn wait(host: &mut Host, this: This) -> Poll<Answer<Outcome>> {
    ready!(host.settle(this.0))?;
    let condition = host.get(this)?;
    let ended = condition.ended.clone().expect("it was settled");
    let waited = ended.resumed_at.since(condition.since);
    let data = match (ended.timed_out, &condition.fallback) {
        (false, _) => ended.data,
        (true, Some(default)) => default.clone(),
        (true, None) => {
            let what = match &condition.what {
                What::Signal(name) => format!("the wait for signal {name}"),
                _ => "the wait".to_owned(),
            };
            let error = Code::TimedOut.error(format!("{what} timed out at {}", ended.happened_at));
            return Poll::Ready(Ok(Err(error.into())));
        }
    };
    Poll::Ready(Ok(Ok(Outcome {
        target: condition.due().or(condition.timeout).map(Time::millis),
        resumed_at: ended.resumed_at.millis(),
        waited_ms: waited.as_millis() as u64,
        waited_seconds: waited.as_secs_f64(),
        timed_out: ended.timed_out,
        met: ended.met,
        data,
    })))
}
