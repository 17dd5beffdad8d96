//! Calendar dates, in digits or with the month's name, with or without a weekday.

use chrono::{Datelike, Month, NaiveDate, Weekday};

use crate::error::Cause;
use crate::scanner::{Scanner, value};

/// `None` if the text is not in a form at all; an error if it is, but names no single date.
type Found = Option<Result<NaiveDate, Cause>>;

/// Reads a date if one comes next.
pub(crate) fn scan(scanner: &mut Scanner) -> Result<Option<NaiveDate>, Cause> {
    scanner.attempt(with_weekday).transpose()
}

pub(crate) fn weekday(scanner: &mut Scanner) -> Option<Weekday> {
    let weekday = match scanner.letters() {
        "tues" => Weekday::Tue,
        "weds" => Weekday::Wed,
        "thur" | "thurs" => Weekday::Thu,
        name => name.parse().ok()?,
    };
    scanner.eat(".");
    Some(weekday)
}

fn with_weekday(scanner: &mut Scanner) -> Found {
    let claimed = scanner.attempt(weekday);
    scanner.skip(" ,");
    scanner.eat("the ");
    let forms: [fn(&mut Scanner) -> Found; 4] = [three_numbers, iso_rarer, day_first, month_first];
    let found = forms.into_iter().find_map(|form| scanner.attempt(form))?;
    Some(found.and_then(|date| match claimed {
        Some(weekday) if weekday != date.weekday() => Err(Cause::WrongWeekday(date)),
        _ => Ok(date),
    }))
}

/// `2027-03-05`, `2027/03/05`, `05.03.2027`, `13/04/2027`, `04/13/2027`.
fn three_numbers(scanner: &mut Scanner) -> Found {
    let first = scanner.some_digits()?;
    let separator = scanner.eat_any(&["-", "/", "."])?;
    let second = scanner.some_digits()?;
    let third = scanner.digits_after(&[separator])?;
    Some(if first.len() >= 4 {
        date(first, value(second), third)
    } else if separator == "." {
        date(third, value(second), first)
    } else {
        match (
            date(third, value(first), second),
            date(third, value(second), first),
        ) {
            (Ok(one), Ok(other)) if one != other => Err(Cause::AmbiguousDate(one, other)),
            (one, other) => one.or(other),
        }
    })
}

/// `20270305` before a `T`, the week date `2027-W09-5`, and the ordinal date `2027-064`.
fn iso_rarer(scanner: &mut Scanner) -> Found {
    let start = scanner.0;
    let pattern = match scanner.digits().len() {
        8 if scanner.0.starts_with('t') => "%Y%m%d",
        4 if scanner.digits_after(&["-w"]).is_some() => {
            scanner.digits_after(&["-"]).map(|_| "%G-w%V-%u")?
        }
        4 if scanner.digits_after(&["-"])?.len() == 3 => "%Y-%j",
        _ => return None,
    };
    let written = &start[..start.len() - scanner.0.len()];
    Some(NaiveDate::parse_from_str(written, pattern).map_err(|_| Cause::ImpossibleDate))
}

/// `5 Mar 2027`, `5th of March, 2027`, `05-Mar-2027`.
fn day_first(scanner: &mut Scanner) -> Found {
    let day = day_of_month(scanner).filter(|day| day.len() <= 2)?;
    scanner.skip(" .-/");
    scanner.eat("of ");
    let month = month(scanner)?;
    Some(date(year(scanner), month, day))
}

/// `March 5, 2027`, `Sept. 5th 2027`.
fn month_first(scanner: &mut Scanner) -> Found {
    let month = month(scanner)?;
    scanner.skip(" .-/");
    Some(match day_of_month(scanner) {
        Some(day) if day.len() <= 2 => date(year(scanner), month, day),
        _ => Err(Cause::MissingDay),
    })
}

fn day_of_month<'a>(scanner: &mut Scanner<'a>) -> Option<&'a str> {
    let day = scanner.some_digits()?;
    scanner.eat_any(&["st", "nd", "rd", "th"]);
    Some(day)
}

fn month(scanner: &mut Scanner) -> Option<u32> {
    let month = match scanner.letters() {
        "sept" => Month::September,
        name => name.parse().ok()?,
    };
    Some(month.number_from_month())
}

fn year<'a>(scanner: &mut Scanner<'a>) -> &'a str {
    scanner.skip(" ,.-/");
    scanner.digits()
}

fn date(year: &str, month: u32, day: &str) -> Result<NaiveDate, Cause> {
    if year.len() < 4 {
        return Err(Cause::MissingYear);
    }
    match value(year) {
        year @ 0..=9999 => {
            NaiveDate::from_ymd_opt(year as i32, month, value(day)).ok_or(Cause::ImpossibleDate)
        }
        _ => Err(Cause::TooLate),
    }
}
