//! Unix times. The number of digits tells seconds from milliseconds.

use chrono::{DateTime, Utc};

use crate::decimal::Decimal;
use crate::error::Cause;

pub(crate) fn instant(number: Decimal) -> Result<DateTime<Utc>, Cause> {
    let milliseconds = match number.whole.len() {
        ..=8 => return Err(Cause::ShortEpoch),
        9..=11 => number.times_floor(1_000),
        12..=13 => number.times_floor(1),
        _ => return Err(Cause::LongEpoch),
    };
    i64::try_from(milliseconds)
        .ok()
        .and_then(DateTime::from_timestamp_millis)
        .ok_or(Cause::TooLate)
}
