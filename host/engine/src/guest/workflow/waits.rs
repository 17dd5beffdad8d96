//! The functions that wait for a time, or for several things.

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::Borrow;
use hibernal_when::Options;
use serde::{Deserialize, Serialize};

use super::conditions::timeout;
use super::{Made, answer, setter};
use crate::guest::Host;
use crate::guest::condition::{Condition, What};
use crate::limits::{GROUP_CONDITIONS, GROUP_DEPTH};
use crate::{Code, Result, Time};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SnoozeOptions(Options);

/// `what` gets the moment at which the wait is reached.
fn make(host: &mut Host, what: impl FnOnce(Time) -> Result<What>) -> Made {
    let now = host.now();
    answer(|| host.add(host.condition(what(now)?, now)))
}

pub fn pause(host: &mut Host, length: Result<TimeDelta>) -> Made {
    make(host, |now| {
        Ok(What::Pause(
            hibernal_when::after(now.to_utc(), length?)?.into(),
        ))
    })
}

pub fn length_or(text: Option<String>, default_seconds: i64) -> Result<TimeDelta> {
    Ok(
        text.map_or(Ok(TimeDelta::seconds(default_seconds)), |text| {
            hibernal_when::duration(&text)
        })?,
    )
}

pub fn random_length(min: Option<String>, max: Option<String>) -> Result<TimeDelta> {
    let (min, max) = (length_or(min, 1)?, length_or(max, 2)?);
    if min > max {
        let (min, max) = (
            hibernal_when::format_duration(min),
            hibernal_when::format_duration(max),
        );
        return Err(Code::InvalidTime.error(format!(
            "the minimum, {min}, is longer than the maximum, {max}"
        )));
    }
    let span = (max - min).num_microseconds().unwrap_or(i64::MAX);
    Ok(min + TimeDelta::microseconds(rand::random_range(0..=span)))
}

pub fn link_wait(wait: &mut Interface<Host>) {
    wait.func("pause", |host: &mut Host, length: Option<String>| {
        pause(host, length_or(length, 1))
    })
    .func(
        "pause-amount",
        |host: &mut Host, amount: f64, unit: String| {
            pause(
                host,
                hibernal_when::amount(amount, &unit).map_err(Into::into),
            )
        },
    )
    .func(
        "pause-random",
        |host: &mut Host, min: Option<String>, max: Option<String>| {
            pause(host, random_length(min, max))
        },
    );
}

pub type Reader =
    fn(&str, &Options, DateTime<Utc>, Tz) -> Result<DateTime<Utc>, hibernal_when::Error>;

pub fn snooze(host: &mut Host, read: Reader, text: &str, options: &Options) -> Made {
    let zone = host.zone()?;
    make(host, |now| {
        Ok(What::Snooze(
            read(text, options, now.to_utc(), zone)?.into(),
        ))
    })
}

pub fn link_snooze(snooze: &mut Interface<Host>) {
    let reading = |read: Reader| {
        move |host: &mut Host, text: String, options: Option<Borrow<SnoozeOptions>>| {
            let SnoozeOptions(options) = host.options(options)?;
            self::snooze(host, read, &text, &options)
        }
    };
    snooze
        .func("until", reading(hibernal_when::until))
        .func("at-time", reading(hibernal_when::at_time))
        .func("[constructor]options", |host: &mut Host| {
            host.add(SnoozeOptions::default())
        })
        .func(
            "[method]options.zone",
            setter(|it: &mut SnoozeOptions, text| it.0.zone = Some(text)),
        )
        .func(
            "[method]options.modifiers",
            setter(|it: &mut SnoozeOptions, text| it.0.modifiers = Some(text)),
        )
        .func(
            "[method]options.tz-offset",
            setter(|it: &mut SnoozeOptions, text| it.0.tz_offset = Some(text)),
        )
        .func(
            "[method]options.business-day",
            |host: &mut Host, this: Borrow<SnoozeOptions>| {
                host.get_mut(this)?.0.business_day = true;
                Ok(())
            },
        );
}

pub fn link_groups(wait: &mut Interface<Host>) {
    let grouping = |all| {
        move |host: &mut Host, members: Vec<Borrow<Condition>>, after: String| {
            group(host, all, &members, &after)
        }
    };
    wait.func("any", grouping(false))
        .func("all", grouping(true));
}

pub fn group(host: &mut Host, all: bool, members: &[Borrow<Condition>], after: &str) -> Made {
    let (mut size, mut depth) = (0, 1);
    for &member in members {
        size += 1;
        if let What::Group {
            size: inner_size,
            depth: inner_depth,
            ..
        } = host.get(member)?.what
        {
            size += inner_size;
            depth = depth.max(inner_depth + 1);
        }
    }
    host.hold(size_of_val(members))?;
    let mut limit = None;
    let made = make(host, |now| {
        if size > GROUP_CONDITIONS || depth > GROUP_DEPTH {
            let message = format!(
                "a group may hold {GROUP_CONDITIONS} conditions, {GROUP_DEPTH} groups deep"
            );
            return Err(Code::TooLarge.error(message));
        }
        if members.is_empty() && !all {
            return Err(Code::InvalidInput.error("`any` needs at least one condition"));
        }
        limit = Some(timeout(now, after)?);
        let members = members.iter().map(|member| member.0).collect();
        Ok(What::Group {
            all,
            members,
            size,
            depth,
        })
    })?;
    if let Ok(group) = &made {
        host.get_mut(group)?.timeout = limit;
    }
    Ok(made)
}
