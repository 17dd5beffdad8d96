//! Times on a clock: `09:00`, `17:30:15.250`, `9:30 p.m.`, `noon`.

use chrono::NaiveTime;

use crate::error::Cause;
use crate::scanner::{Scanner, value};

/// Digits as they were written. A field that was left out is empty.
#[derive(Default)]
struct Clock<'a> {
    hour: &'a str,
    minute: &'a str,
    second: &'a str,
    fraction: &'a str,
    afternoon: Option<bool>,
}

/// Reads a time if one comes next. An hour alone is not one.
pub(crate) fn scan(scanner: &mut Scanner) -> Result<Option<NaiveTime>, Cause> {
    scanner.attempt(clock).map(Clock::time).transpose()
}

/// Reads the time that must come next; `otherwise` is the cause if it is nothing like one.
pub(crate) fn require(scanner: &mut Scanner, otherwise: Cause) -> Result<NaiveTime, Cause> {
    scan(scanner)?.ok_or_else(|| match scanner.digits().len() {
        1 | 2 if scanner.is_done() => Cause::BareHour,
        _ => otherwise,
    })
}

/// Reads what follows the `T` of ISO 8601, which also allows `09`, `0900` and `090000`.
pub(crate) fn require_iso(scanner: &mut Scanner) -> Result<NaiveTime, Cause> {
    if let Some(time) = scan(scanner)? {
        return Ok(time);
    }
    let digits = scanner.digits();
    if !matches!(digits.len(), 2 | 4 | 6) {
        return Err(Cause::NotADate);
    }
    let mut clock = Clock {
        hour: &digits[..2],
        minute: digits.get(2..4).unwrap_or_default(),
        second: digits.get(4..).unwrap_or_default(),
        ..Clock::default()
    };
    clock.scan_fraction(scanner);
    clock.time()
}

fn clock<'a>(scanner: &mut Scanner<'a>) -> Option<Clock<'a>> {
    let mut clock = Clock::default();
    for (word, hour) in [("noon", "12"), ("midnight", "0")] {
        if scanner.eat_word(word) {
            return Some(Clock { hour, ..clock });
        }
    }
    let field = |scanner: &mut Scanner<'a>| {
        let digits = scanner.attempt(|ahead| ahead.digits_after(&[":"]).filter(|d| d.len() == 2));
        digits.unwrap_or_default()
    };
    clock.hour = scanner.some_digits().filter(|hour| hour.len() <= 2)?;
    clock.minute = field(scanner);
    clock.second = field(scanner);
    clock.scan_fraction(scanner);
    clock.afternoon = scanner.attempt(meridiem);
    (!clock.minute.is_empty() || clock.afternoon.is_some()).then_some(clock)
}

fn meridiem(scanner: &mut Scanner) -> Option<bool> {
    scanner.skip(" ");
    let half = scanner.eat_any(&["a", "p"])?;
    scanner.eat_any(&[". ", "."]);
    scanner.eat_word("m").then(|| {
        scanner.eat(".");
        half == "p"
    })
}

impl<'a> Clock<'a> {
    fn scan_fraction(&mut self, scanner: &mut Scanner<'a>) {
        if !self.second.is_empty() {
            self.fraction = scanner.digits_after(&[".", ","]).unwrap_or_default();
        }
    }

    fn time(self) -> Result<NaiveTime, Cause> {
        let hour = match (value(self.hour), self.afternoon) {
            (hour @ 0..=23, None) => hour,
            (_, None) => return Err(Cause::Hour),
            (hour @ 1..=12, Some(afternoon)) => hour % 12 + 12 * u32::from(afternoon),
            (_, Some(_)) => return Err(Cause::MeridiemHour),
        };
        let (minute, second) = (value(self.minute), value(self.second));
        let millisecond = value(&format!("{:0<3.3}", self.fraction));
        NaiveTime::from_hms_milli_opt(hour, minute, second, millisecond)
            .ok_or(Cause::Sixty(if minute > 59 { "minute" } else { "second" }))
    }
}
