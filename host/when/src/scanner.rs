//! The door that all text comes through, and a cursor for reading it.

use crate::error::{Cause, Error};

const MAX_TEXT_BYTES: usize = 256;

pub(crate) const BOM: char = '\u{feff}';

pub(crate) fn check_length(text: &str, limit_bytes: usize) -> Result<(), Cause> {
    let bytes = text.len();
    if bytes > limit_bytes {
        return Err(Cause::TooLong { bytes, limit_bytes });
    }
    Ok(())
}

/// Gives `parse` the text trimmed, with single spaces for blanks and ASCII minus signs, and
/// quotes the original in its error.
pub(crate) fn read_cased<T>(
    text: &str,
    parse: impl FnOnce(&str) -> Result<T, Cause>,
) -> Result<T, Error> {
    check_length(text, MAX_TEXT_BYTES)?;
    let mut tidy = String::with_capacity(text.len());
    for word in text.split(is_blank).filter(|word| !word.is_empty()) {
        tidy.extend((!tidy.is_empty()).then_some(' '));
        tidy.extend(
            word.chars()
                .map(|it| if it == '\u{2212}' { '-' } else { it }),
        );
    }
    parse(&tidy).map_err(|cause| cause.in_text(text))
}

/// Like [`read_cased`], in lower case.
pub(crate) fn read<T>(
    text: &str,
    parse: impl FnOnce(&str) -> Result<T, Cause>,
) -> Result<T, Error> {
    read_cased(text, |tidy| parse(&tidy.to_lowercase()))
}

pub(crate) fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == BOM
}

/// The value of a run of digits. It saturates, so that a range check refuses an overlong run.
pub(crate) fn value(digits: &str) -> u32 {
    digits.bytes().fold(0, |sum: u32, digit| {
        sum.saturating_mul(10)
            .saturating_add(u32::from(digit - b'0'))
    })
}

/// The unread part of tidied text. Copy it to look ahead.
#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a>(pub(crate) &'a str);

impl<'a> Scanner<'a> {
    pub(crate) fn is_done(self) -> bool {
        self.0.is_empty()
    }

    /// Runs `scan`, and keeps its progress only if it finds something.
    pub(crate) fn attempt<T>(&mut self, scan: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = scan(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    pub(crate) fn eat(&mut self, prefix: &str) -> bool {
        self.0
            .strip_prefix(prefix)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    pub(crate) fn eat_any<'p>(&mut self, prefixes: &[&'p str]) -> Option<&'p str> {
        prefixes.iter().copied().find(|prefix| self.eat(prefix))
    }

    /// Eats `word` unless it is only the start of a longer one.
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        self.attempt(|ahead| (ahead.eat(word) && ahead.letters().is_empty()).then_some(()))
            .is_some()
    }

    /// Eats a sign if there is one, and says whether it was a minus.
    pub(crate) fn minus(&mut self) -> bool {
        self.eat_any(&["+", "-"]) == Some("-")
    }

    pub(crate) fn skip(&mut self, characters: &str) {
        self.take_while(|next| characters.contains(next));
    }

    pub(crate) fn digits(&mut self) -> &'a str {
        self.take_while(|next| next.is_ascii_digit())
    }

    pub(crate) fn some_digits(&mut self) -> Option<&'a str> {
        Some(self.digits()).filter(|digits| !digits.is_empty())
    }

    /// The digits after a separator. Eats nothing unless both are there.
    pub(crate) fn digits_after(&mut self, separators: &[&str]) -> Option<&'a str> {
        self.attempt(|ahead| ahead.eat_any(separators).and_then(|_| ahead.some_digits()))
    }

    pub(crate) fn letters(&mut self) -> &'a str {
        self.take_while(char::is_alphabetic)
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.0.trim_start_matches(wanted);
        let taken = &self.0[..self.0.len() - rest.len()];
        self.0 = rest;
        taken
    }
}
