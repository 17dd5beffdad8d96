//! Waits for a date, an epoch or a phrase: the value is read, then `tz_offset` applies, then the
//! modifiers.

use chrono::{DateTime, NaiveTime, SubsecRound, TimeDelta, Timelike, Utc};
use chrono_tz::Tz;

use crate::decimal::Decimal;
use crate::error::{Cause, Error};
use crate::instant::in_range;
use crate::options::{Options, given};
use crate::scanner::{Scanner, read};
use crate::tz_offset::TzOffset;
use crate::written_zone::WrittenZone;
use crate::zone::{resolve, wall_time};
use crate::{date, epoch, modifiers, phrase, time_of_day};

/// The instant that `text` names, which may be in the past. Blank text is `now`.
pub fn until(
    text: &str,
    options: &Options,
    now: DateTime<Utc>,
    tenant_zone: Tz,
) -> Result<DateTime<Utc>, Error> {
    options.allow_only(&["zone", "modifiers", "tz_offset"], "until")?;
    let zone = options.zone_or(tenant_zone)?;
    let tz_offset = given(&options.tz_offset).map(TzOffset::parse).transpose()?;

    // `tz_offset` does the converting, and a value must not be converted twice.
    let reading_zone = if tz_offset.is_some() { Tz::UTC } else { zone };
    let mut target = read(text, |text| value(text, now, reading_zone))?;
    if let Some(tz_offset) = tz_offset {
        target = tz_offset.apply(target, tenant_zone)?;
    }
    if let Some(terms) = given(&options.modifiers) {
        target = modifiers::apply(terms, target, zone)?;
    }
    in_range(target).map_err(|cause| cause.in_text(text))
}

fn value(text: &str, now: DateTime<Utc>, zone: Tz) -> Result<DateTime<Utc>, Cause> {
    if matches!(text, "" | "now") {
        Ok(now)
    } else if let Some(number) = Decimal::parse(text) {
        epoch::instant(number)
    } else if let Some(length) = text.strip_prefix("in ") {
        phrase::from_now(length, now, zone)
    } else if let Some(instant) = timestamp(text) {
        Ok(instant)
    } else {
        day_and_time(Scanner(text), now, zone)
    }
}

/// Reads strict RFC 3339 or RFC 2822. What fails here is tried as looser text, which also finds
/// the cause.
fn timestamp(text: &str) -> Option<DateTime<Utc>> {
    // chrono takes any lone letter as a military zone meaning UTC, such as the `p` of `09:00 p`.
    let lone_letter =
        |word: &str| word.len() == 1 && word != "z" && word.starts_with(char::is_alphabetic);
    if text.split(' ').any(lone_letter) {
        return None;
    }
    let parsed = DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_rfc2822(text));
    let instant = parsed.ok()?.to_utc().trunc_subsecs(3);
    // chrono allows a leap second in any minute, and holds it as an overlong fraction.
    match instant.nanosecond().checked_sub(1_000_000_000) {
        None => Some(instant),
        Some(fraction) if (instant.hour(), instant.minute()) == (23, 59) => {
            Some(instant.with_nanosecond(fraction)? + TimeDelta::seconds(1))
        }
        Some(_) => None,
    }
}

/// Reads a date or the name of a day, a time before or after it, and last a zone.
fn day_and_time(
    mut scanner: Scanner,
    now: DateTime<Utc>,
    zone: Tz,
) -> Result<DateTime<Utc>, Cause> {
    let mut time = time_of_day::scan(&mut scanner)?;
    if time.is_some() && scanner.is_done() {
        return Err(Cause::TimeWithoutDay);
    }
    scanner.skip(" ,");
    scanner.eat("on ");

    let full_date = date::scan(&mut scanner)?;
    let day = match full_date {
        Some(date) => date,
        None => phrase::day(&mut scanner, wall_time(zone, now)?.date()).ok_or(Cause::NotADate)?,
    };
    if time.is_none() {
        time = time_after_day(&mut scanner)?;
    }
    let wall = day.and_time(time.unwrap_or(NaiveTime::MIN));
    match WrittenZone::parse(scanner)? {
        None => resolve(zone, wall),
        Some(_) if full_date.is_none() => Err(Cause::ZoneWithoutDate),
        Some(written) => written.resolve(wall),
    }
}

fn time_after_day(scanner: &mut Scanner) -> Result<Option<NaiveTime>, Cause> {
    if scanner.eat("t") {
        return time_of_day::require_iso(scanner).map(Some);
    }
    scanner.skip(" ,");
    // A sign could start an offset or lead to a time: a URL writes a blank as a plus.
    if scanner.0.starts_with(['+', '-']) {
        return Err(Cause::NotADate);
    }
    if scanner.eat("at ") || scanner.0.starts_with(|next: char| next.is_ascii_digit()) {
        return time_of_day::require(scanner, Cause::NotADate).map(Some);
    }
    time_of_day::scan(scanner)
}
