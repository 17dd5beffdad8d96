//! English that counts from the present: `tomorrow`, `next friday`, `in 3 days`.

use chrono::{DateTime, Datelike, NaiveDate, Utc};
use chrono_tz::Tz;

use crate::calendar::{Step, is_business_day};
use crate::error::Cause;
use crate::instant::shift;
use crate::scanner::Scanner;
use crate::unit::Unit;
use crate::zone::{resolve, wall_time};
use crate::{date, duration, time_of_day};

/// Reads the name of a day near `today`.
pub(crate) fn day(scanner: &mut Scanner, today: NaiveDate) -> Option<NaiveDate> {
    let mut coming = today.iter_days().skip(1);
    if scanner.eat_word("today") {
        Some(today)
    } else if scanner.eat_word("tomorrow") {
        coming.next()
    } else if scanner.eat_word("yesterday") {
        today.pred_opt()
    } else if scanner.eat_word("next business day") {
        coming.find(|date| is_business_day(*date))
    } else {
        scanner.eat("next ");
        let weekday = date::weekday(scanner)?;
        coming.find(|date| date.weekday() == weekday)
    }
}

/// Reads what follows `in`. Calendar units are applied first, whatever their place in the text.
pub(crate) fn from_now(text: &str, now: DateTime<Utc>, zone: Tz) -> Result<DateTime<Utc>, Cause> {
    let (length, time) = match text.split_once(" at ") {
        Some((length, time)) => (length, Some(Scanner(time))),
        None => (text, None),
    };
    let terms = duration::terms(Scanner(length)).map_err(|cause| match cause {
        Cause::NotADuration => Cause::NotADate,
        cause => cause,
    })?;

    let mut step = Step::default();
    let mut exact = Vec::new();
    for (number, unit) in terms {
        let count = |factor| {
            if !number.is_whole() {
                return Err(Cause::FractionalStep);
            }
            u32::try_from(number.times_floor(factor)).map_err(|_| Cause::TooLate)
        };
        match unit {
            Unit::Year => step.months = step.months.saturating_add(count(12)?),
            Unit::Month => step.months = step.months.saturating_add(count(1)?),
            Unit::Week => step.days += i64::from(count(7)?),
            Unit::Day => step.days += i64::from(count(1)?),
            _ => exact.push((number, unit)),
        }
    }

    let Some(mut scanner) = time else {
        return shift(step.move_instant(now, zone)?, duration::total(&exact)?);
    };
    let time = time_of_day::require(&mut scanner, Cause::NotADate)?;
    if !exact.is_empty() || !scanner.is_done() {
        return Err(Cause::NotADate);
    }
    resolve(
        zone,
        step.move_date(wall_time(zone, now)?.date())?.and_time(time),
    )
}
