//! Terms such as `+1d -30m` that move a target, one after another.

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;

use crate::calendar::Step;
use crate::error::{Cause, Error};
use crate::instant::shift;
use crate::scanner::{Scanner, read_cased};

pub(crate) fn apply(terms: &str, start: DateTime<Utc>, zone: Tz) -> Result<DateTime<Utc>, Error> {
    read_cased(terms, |terms| {
        terms
            .split(' ')
            .try_fold(start, |from, term| apply_term(Scanner(term), from, zone))
    })
}

fn apply_term(mut term: Scanner, from: DateTime<Utc>, zone: Tz) -> Result<DateTime<Utc>, Cause> {
    let backward = term.minus();
    let (digits, unit) = (term.digits(), term.letters());
    if digits.is_empty() || unit.is_empty() || !term.is_done() {
        return Err(Cause::NotAModifier);
    }
    let overflow = || Cause::overflow(backward);
    let count: i64 = digits.parse().map_err(|_| overflow())?;
    let count = if backward { -count } else { count };
    let exact = |length: Option<TimeDelta>| shift(from, length.ok_or_else(overflow)?);
    match unit {
        "w" | "W" => Step::days(count.saturating_mul(7)).move_instant(from, zone),
        "d" | "D" => Step::days(count).move_instant(from, zone),
        "h" | "H" => exact(TimeDelta::try_hours(count)),
        "m" => exact(TimeDelta::try_minutes(count)),
        "s" | "S" => exact(TimeDelta::try_seconds(count)),
        // Many date libraries use it for months.
        "M" => Err(Cause::CapitalM),
        _ => Err(Cause::ModifierUnit(unit.into())),
    }
}
