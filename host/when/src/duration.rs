//! Fixed lengths of time, read and written. They round up to a microsecond, so that a wait is
//! never shorter than was asked.

use chrono::TimeDelta;

use crate::decimal::Decimal;
use crate::error::{Cause, Error};
use crate::scanner::{Scanner, read};
use crate::unit::Unit;

pub(crate) type Term<'a> = (Decimal<'a>, Unit);

/// Reads a length such as `2h30m`, `1.5 days` or `PT15M`. A day is 24 hours.
pub fn duration(text: &str) -> Result<TimeDelta, Error> {
    read(text, |text| {
        let mut scanner = Scanner(text);
        if scanner.is_done() {
            return Err(Cause::EmptyDuration);
        }
        let negative = scanner.minus();
        let terms = if scanner.eat("p") {
            iso_terms(scanner)?
        } else {
            terms(scanner)?
        };
        if negative {
            return Err(Cause::Negative);
        }
        total(&terms)
    })
}

/// The length of `amount` units. The amount counts as the decimal that it prints as, so `0.1`
/// seconds is exactly 100 ms.
pub fn amount(amount: f64, unit: &str) -> Result<TimeDelta, Error> {
    let unit = read(unit, |name| match name {
        "" => Err(Cause::MissingUnit),
        _ => Unit::named(name).ok_or(Cause::UnknownUnit),
    })?;
    let digits = amount.abs().to_string();
    let number = Decimal::parse(&digits).ok_or(Cause::NotFinite)?;
    if amount < 0.0 {
        return Err(Cause::Negative.into());
    }
    Ok(total(&[(number, unit)])?)
}

/// Writes a length for people, such as `3d`, `2h 30m` or `250ms`, leaving nothing out.
pub fn format_duration(length: TimeDelta) -> String {
    let (seconds, nanos) = (
        length.abs().num_seconds(),
        i64::from(length.abs().subsec_nanos()),
    );
    let parts: Vec<_> = [
        (seconds / 86_400, "d"),
        (seconds / 3_600 % 24, "h"),
        (seconds / 60 % 60, "m"),
        (seconds % 60, "s"),
        (nanos / 1_000_000, "ms"),
        (nanos / 1_000 % 1_000, "us"),
        (nanos % 1_000, "ns"),
    ]
    .into_iter()
    .filter(|(count, _)| *count != 0)
    .map(|(count, unit)| format!("{count}{unit}"))
    .collect();
    if parts.is_empty() {
        return "0s".into();
    }
    let sign = if length < TimeDelta::zero() { "-" } else { "" };
    format!("{sign}{}", parts.join(" "))
}

pub(crate) fn total(terms: &[Term]) -> Result<TimeDelta, Cause> {
    let mut nanoseconds = 0_u128;
    for (number, unit) in terms {
        nanoseconds = nanoseconds.saturating_add(number.times_ceil(unit.nanoseconds()?));
    }
    let microseconds = i64::try_from(nanoseconds.div_ceil(1_000)).map_err(|_| Cause::TooLate)?;
    Ok(TimeDelta::microseconds(microseconds))
}

/// Reads the rest of the text as terms: `1h30m`, `1 day, 2 hrs and 5 min`, `an hour`.
pub(crate) fn terms(mut scanner: Scanner<'_>) -> Result<Vec<Term<'_>>, Cause> {
    let mut terms = Vec::new();
    loop {
        terms.push(term(&mut scanner)?);
        if scanner.is_done() {
            return Ok(terms);
        }
        scanner.skip(" ,");
        scanner.eat("and ");
    }
}

fn term<'a>(scanner: &mut Scanner<'a>) -> Result<Term<'a>, Cause> {
    let negative = scanner.minus();
    let number = match scanner.eat_any(&["a ", "an "]) {
        Some(_) => Decimal::ONE,
        None => Decimal::scan_informal(scanner)?.ok_or(Cause::NotADuration)?,
    };
    scanner.skip(" ");
    if scanner.is_done() && !negative {
        return Err(Cause::MissingUnit);
    }
    match Unit::named(scanner.letters()) {
        _ if negative => Err(Cause::Negative),
        Some(unit) => Ok((number, unit)),
        None => Err(Cause::NotADuration),
    }
}

/// Reads what follows the `P` of an ISO 8601 duration, where `M` is months until the `T`.
fn iso_terms(mut scanner: Scanner<'_>) -> Result<Vec<Term<'_>>, Cause> {
    use Unit::{Day, Hour, Minute, Month, Second, Week, Year};

    let mut terms = iso_part(
        &mut scanner,
        &[("y", Year), ("m", Month), ("w", Week), ("d", Day)],
    );
    let mut complete = !terms.is_empty();
    if scanner.eat("t") {
        let time = iso_part(&mut scanner, &[("h", Hour), ("m", Minute), ("s", Second)]);
        complete = !time.is_empty();
        terms.extend(time);
    }
    if scanner.digits_after(&["-"]).is_some() {
        return Err(Cause::Negative);
    }
    if !complete || !scanner.is_done() {
        return Err(Cause::NotADuration);
    }
    // Some libraries write every field, as in `P0Y0M3DT0H0M0S`.
    terms.retain(|(number, _)| number.times_ceil(1) != 0);
    Ok(terms)
}

fn iso_part<'a>(scanner: &mut Scanner<'a>, fields: &[(&str, Unit)]) -> Vec<Term<'a>> {
    let field = |&(letter, unit): &(&str, Unit)| {
        scanner.attempt(|ahead| {
            let number = Decimal::scan(ahead, &[".", ","])?;
            ahead.eat(letter).then_some((number, unit))
        })
    };
    fields.iter().filter_map(field).collect()
}
