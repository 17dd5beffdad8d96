//! A zone at the end of a date: `Z`, `UTC`, `+01:00`, `GMT-5`, `Europe/Berlin`.

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use chrono_tz::Tz;

use crate::error::Cause;
use crate::instant::shift;
use crate::scanner::{Scanner, value};
use crate::zone;

const MAX_OFFSET_MINUTES: u32 = 14 * 60;

pub(crate) enum WrittenZone {
    Offset(TimeDelta),
    Named(Tz),
}

impl WrittenZone {
    /// Reads all that is left of the text, which may be nothing.
    pub(crate) fn parse(mut scanner: Scanner) -> Result<Option<Self>, Cause> {
        scanner.skip(" ");
        if scanner.is_done() {
            return Ok(None);
        }
        if scanner.0.starts_with(char::is_alphabetic) && scanner.0.contains('/') {
            return Ok(Some(Self::Named(zone::named(scanner.0)?)));
        }
        let name = scanner.letters();
        let is_utc = matches!(name, "z" | "ut" | "utc" | "gmt");
        if !is_utc && !name.is_empty() {
            let like_abbreviation = (3..=4).contains(&name.len()) && name.ends_with('t');
            return Err(if like_abbreviation {
                Cause::ZoneAbbreviation
            } else {
                Cause::NotADate
            });
        }
        scanner.skip(" ");
        let offset = match scanner.eat_any(&["+", "-"]) {
            Some("-") => -hours_and_minutes(&mut scanner)?,
            Some(_) => hours_and_minutes(&mut scanner)?,
            None if is_utc => TimeDelta::zero(),
            None => return Err(Cause::NotADate),
        };
        // Mail headers and JavaScript repeat the zone as a name in brackets.
        let is_comment = scanner.0.starts_with(" (") && scanner.0.ends_with(')');
        if !scanner.is_done() && !is_comment {
            return Err(Cause::NotADate);
        }
        Ok(Some(Self::Offset(offset)))
    }

    pub(crate) fn resolve(self, wall: NaiveDateTime) -> Result<DateTime<Utc>, Cause> {
        match self {
            Self::Offset(offset) => shift(wall.and_utc(), -offset),
            Self::Named(named) => zone::resolve(named, wall),
        }
    }
}

fn hours_and_minutes(scanner: &mut Scanner) -> Result<TimeDelta, Cause> {
    let digits = scanner.digits();
    let (hours, minutes) = match digits.len() {
        1 | 2 => (digits, scanner.digits_after(&[":"]).unwrap_or("00")),
        4 => digits.split_at(2),
        _ => return Err(Cause::NotADate),
    };
    if minutes.len() != 2 {
        return Err(Cause::NotADate);
    }
    let total = value(hours) * 60 + value(minutes);
    if value(minutes) > 59 || total > MAX_OFFSET_MINUTES {
        return Err(Cause::Offset);
    }
    Ok(TimeDelta::minutes(total.into()))
}
