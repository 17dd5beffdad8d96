//! What is wrong with a YAML file, and where.

use std::fmt::Display;

use super::tree::Arg;
use crate::{Code, Error};

/// More than these are not worth reading, and each costs a search for a suggestion.
const MAX_MISTAKES: usize = 100;

/// Both count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };
}

#[derive(Debug, Default)]
pub struct Mistakes(Vec<(Position, String)>);

impl Mistakes {
    pub(crate) fn one(at: Position, problem: impl Display) -> Self {
        Self(vec![(at, problem.to_string())])
    }

    pub(crate) fn add(&mut self, at: Position, problem: impl Display) {
        self.add_with(at, || problem.to_string());
    }

    pub(crate) fn add_with(&mut self, at: Position, problem: impl FnOnce() -> String) {
        if self.0.len() < MAX_MISTAKES {
            self.0.push((at, problem()));
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    /// Whether any is on the lines that this covers.
    pub(crate) fn has_any_in(&self, arg: &Arg) -> bool {
        let mut last = arg.at.line;
        arg.visit(&mut |inner| last = last.max(inner.at.line));
        (self.0.iter()).any(|(at, _)| (arg.at.line..=last).contains(&at.line))
    }

    pub(crate) fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() {
            Ok(value)
        } else {
            Err(self)
        }
    }

    /// One a line, as `file:line:column: problem`.
    pub fn in_file(mut self, file: impl Display) -> Error {
        let count = match self.0.len() {
            MAX_MISTAKES => "too many mistakes to list them all".to_owned(),
            _ => {
                // An alias repeats its anchor's.
                self.0.sort();
                self.0.dedup();
                match self.0.len() {
                    1 => "a mistake".to_owned(),
                    count => format!("{count} mistakes"),
                }
            }
        };
        let lines = (self.0.iter())
            .map(|(at, problem)| format!("\n{file}:{}:{}: {problem:.2000}", at.line, at.column));
        Code::InvalidInput.error(format!("{file} has {count}:{}", String::from_iter(lines)))
    }
}
