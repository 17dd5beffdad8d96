//! Writing for people. Text from users and guests never reaches a terminal as control codes.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use hibernal_engine::{Awaited, Time};

/// Escapes controls, and the marks that reorder text, but keeps tabs and line ends.
pub fn inert(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (letter.is_control() && !matches!(letter, '\n' | '\t')) {
            out.extend(letter.escape_default());
        } else {
            out.push(letter);
        }
    }
    out
}

/// Text on stderr. Nothing depends on its being seen, so a failure to write is no error.
pub fn aside(text: &str) {
    _ = io::stderr().write_all(inert(text).as_bytes());
}

pub fn note(line: impl Display) {
    aside(&format!("{line}\n"));
}

/// As in `error[not-found]: there is no run 7`.
pub fn describe(error: &anyhow::Error) -> String {
    let code = error
        .downcast_ref::<hibernal_engine::Error>()
        .map(|error| format!("[{}]", error.code));
    format!("error{}: {error:#}", code.unwrap_or_default())
}

/// Bytes on stdout: exactly, unless it is a terminal.
pub fn output(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.is_terminal() {
        true => stdout.write_all(inert(&String::from_utf8_lossy(bytes)).as_bytes())?,
        false => stdout.write_all(bytes)?,
    }
    stdout.flush()
}

pub fn line(text: impl Display) -> io::Result<()> {
    output(format!("{text}\n").as_bytes())
}

/// Rows as columns, two spaces apart.
pub fn table<const N: usize>(rows: &[[String; N]]) -> io::Result<()> {
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let format = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}", width = width.min(200)));
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    output(inert(&rows.iter().map(format).collect::<String>()).as_bytes())
}

/// Names beside their values, of which the missing and the empty are left out.
pub fn fields<const N: usize>(fields: [(&str, Option<String>); N]) -> io::Result<()> {
    let mut rows = Vec::new();
    for (name, value) in fields {
        let names = [name].into_iter().chain(std::iter::repeat(""));
        rows.extend(
            names
                .zip(value.iter().flat_map(|value| value.lines()))
                .map(|(name, line)| [name.into(), line.into()]),
        );
    }
    table(&rows)
}

/// As in "signal paid until 2027-03-05T09:00:00Z (in 2h)".
pub fn waiting_for(awaited: &[Awaited], now: Time) -> String {
    let describe = |awaited: &Awaited| match awaited.until {
        Some(until) => format!("{awaited} ({})", from_now(until, now)),
        None => awaited.to_string(),
    };
    awaited.iter().map(describe).collect::<Vec<_>>().join(", ")
}

fn from_now(time: Time, now: Time) -> String {
    let millis = time.since(now).as_secs_f64() * 1000.0;
    let step = if millis >= 950.0 { 1000.0 } else { 1.0 };
    match ((millis / step).round() * step) as i64 {
        0 => "now".to_owned(),
        millis => format!(
            "in {}",
            hibernal_when::format_duration(chrono::TimeDelta::milliseconds(millis))
        ),
    }
}
