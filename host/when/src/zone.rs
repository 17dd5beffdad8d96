//! Moves between instants and wall times.
//!
//! chrono-tz lists clock changes up to 2099 and keeps the last offset for ever after, which would
//! end daylight saving. So a later date is looked up in a listed year in which it falls on the same
//! weekday: recurring rules depend on nothing else.

use chrono::{DateTime, Datelike, NaiveDateTime, Offset, TimeDelta, TimeZone, Utc};
use chrono_tz::{GapInfo, Tz};

use crate::error::{Cause, Error};
use crate::instant::shift;
use crate::scanner::read;

const LAST_LISTED_YEAR: i32 = 2099;

/// Finds an IANA zone by its name, in any letter case.
pub fn zone(name: &str) -> Result<Tz, Error> {
    read(name, named)
}

pub(crate) fn named(name: &str) -> Result<Tz, Cause> {
    Tz::from_str_insensitive(name).map_err(|_| Cause::UnknownZone)
}

/// How far the zone's clocks are ahead of UTC at an instant.
pub(crate) fn offset_at(zone: Tz, instant: DateTime<Utc>) -> TimeDelta {
    ahead_of_utc(zone.offset_from_utc_datetime(&listed(instant.naive_utc())))
}

pub(crate) fn wall_time(zone: Tz, instant: DateTime<Utc>) -> Result<NaiveDateTime, Cause> {
    Ok(shift(instant, offset_at(zone, instant))?.naive_utc())
}

/// When the zone's clocks show `wall`.
///
/// Around a clock change the earlier offset is used. That picks the first of a repeated time, and
/// moves a skipped one forward by the length of the gap.
pub(crate) fn resolve(zone: Tz, wall: NaiveDateTime) -> Result<DateTime<Utc>, Cause> {
    let listed = listed(wall);
    let offset = zone
        .offset_from_local_datetime(&listed)
        .earliest()
        .or_else(|| Some(GapInfo::new(&listed, &zone)?.begin?.1))
        .expect("a wall time has an offset, or lies in a gap that follows one");
    shift(wall.and_utc(), -ahead_of_utc(offset))
}

fn ahead_of_utc(offset: impl Offset) -> TimeDelta {
    TimeDelta::seconds(offset.fix().local_minus_utc().into())
}

fn listed(time: NaiveDateTime) -> NaiveDateTime {
    if time.year() <= LAST_LISTED_YEAR {
        return time;
    }
    // No recurring rule falls at the end of February, so a leap day can stand in as its eve.
    let time = match (time.month(), time.day()) {
        (2, 29) => time - TimeDelta::days(1),
        _ => time,
    };
    // The latest years come after the one-off changes predicted for Morocco and Palestine.
    (LAST_LISTED_YEAR - 11..=LAST_LISTED_YEAR)
        .rev()
        .filter_map(|year| time.with_year(year))
        .find(|candidate| candidate.weekday() == time.weekday())
        .expect("a date falls on every weekday within twelve years")
}
