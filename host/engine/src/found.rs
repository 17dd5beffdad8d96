//! A page of a search that goes from the newest to the oldest.

use serde::{Deserialize, Serialize};

/// A time in microseconds, and what orders the items of that time. A search gives what comes after it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Position(pub(crate) i64, pub(crate) String);

impl Position {
    pub(crate) const NEWEST: Self = Self::before(i64::MAX);

    /// All that is earlier than this time comes after it, and nothing else.
    pub(crate) const fn before(time: i64) -> Self {
        Self(time, String::new())
    }

    /// The latest time that an item after it can have.
    pub(crate) fn latest(&self) -> i64 {
        self.0.saturating_sub(self.1.is_empty().into())
    }

    /// Whether it could have come from a search. No database takes every character.
    pub fn is_plausible(&self) -> bool {
        !self.1.contains('\0')
    }
}

pub struct Found<T> {
    pub items: Vec<T>,
    /// Where to go on. A search that stopped early has this, however few items it found.
    pub next: Option<Position>,
}

impl<T> Found<T> {
    /// More than `limit` items show that there is another page. Otherwise `stopped` says whether there may be.
    pub(crate) fn new(
        mut items: Vec<T>,
        limit: u32,
        stopped: Option<Position>,
        position: impl Fn(&T) -> Position,
    ) -> Self {
        let has_more = items.len() > limit as usize;
        items.truncate(limit as usize);
        let next = items.last().filter(|_| has_more).map(position).or(stopped);
        Self { items, next }
    }
}
