//! Targets: the range that they must lie in, and how they are written.

use chrono::{DateTime, Datelike, SecondsFormat, SubsecRound, TimeDelta, Utc};

use crate::error::{Cause, Error};

/// The instant `length` after `now`, unless its year lies outside 0 to 9999.
pub fn after(now: DateTime<Utc>, length: TimeDelta) -> Result<DateTime<Utc>, Error> {
    Ok(in_range(shift(now, length)?)?)
}

/// Writes RFC 3339 with `Z`, and with milliseconds unless they are zero. Finer digits are dropped.
pub fn format(instant: DateTime<Utc>) -> String {
    instant
        .trunc_subsecs(3)
        .to_rfc3339_opts(SecondsFormat::AutoSi, true)
}

pub(crate) fn shift(instant: DateTime<Utc>, by: TimeDelta) -> Result<DateTime<Utc>, Cause> {
    instant
        .checked_add_signed(by)
        .ok_or(Cause::overflow(by < TimeDelta::zero()))
}

/// Refuses a target that RFC 3339 cannot write.
pub(crate) fn in_range(target: DateTime<Utc>) -> Result<DateTime<Utc>, Cause> {
    match target.year() {
        0..=9999 => Ok(target),
        year => Err(Cause::overflow(year < 0)),
    }
}
