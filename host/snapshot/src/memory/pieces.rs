//! Which piece holds the newest version of each page, and which pages to move so that
//! pieces can be dropped.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_128;

use super::PieceId;
use super::page::{Page, PageKey};

/// A piece with fewer live bytes is not worth a read of its own.
const SMALL_PIECE_BYTES: usize = 8 << 10;

/// Sizes are those of records, before compression.
#[derive(Default)]
pub struct Pieces {
    newest: BTreeMap<PageKey, Version>,
    contents: BTreeMap<PieceId, Contents>,
}

pub struct Version {
    pub piece: PieceId,
    pub bytes: usize,
    pub known: Known,
}

/// What tells whether a page is still as it was stored.
pub enum Known {
    Copy(Box<Page>),
    Hash(u128),
    /// A loose page replaced it when it was restored.
    Nothing,
}

impl Known {
    pub fn is(&self, page: &Page) -> bool {
        match self {
            Self::Copy(copy) => **copy == *page,
            Self::Hash(hash) => *hash == xxh3_128(page),
            Self::Nothing => false,
        }
    }
}

#[derive(Default)]
struct Contents {
    pages: Vec<PageKey>,
    bytes: usize,
    /// Those that no later piece overrides.
    live_bytes: usize,
}

impl Pieces {
    pub fn pages(&self) -> usize {
        self.newest.len()
    }

    pub fn newest(&self, key: PageKey) -> Option<&Version> {
        self.newest.get(&key)
    }

    /// Oldest first.
    pub fn ids(&self) -> Vec<PieceId> {
        self.contents.keys().copied().collect()
    }

    /// The newest piece is never dropped, so no id is used twice.
    pub fn next_id(&self) -> PieceId {
        let last = self.contents.last_key_value();
        last.map_or_else(|| rand::random::<PieceId>() >> 2, |(id, _)| id + 1)
    }

    /// Versions may be added in any order.
    pub fn add(&mut self, key: PageKey, version: Version) {
        let contents = self.contents.entry(version.piece).or_default();
        contents.bytes += version.bytes;
        if (self.newest.get(&key)).is_some_and(|newest| newest.piece >= version.piece) {
            return;
        }
        contents.pages.push(key);
        contents.live_bytes += version.bytes;
        if let Some(old) = self.newest.insert(key, version) {
            self.contents.entry(old.piece).or_default().live_bytes -= old.bytes;
        }
    }

    /// Live pages of the pieces that are small, or a third out of date. The stalest come first.
    pub fn pages_to_move(&self, older_than: PieceId, mut budget: usize) -> Vec<PageKey> {
        let mut wasteful: Vec<_> = (self.contents.range(..older_than))
            .filter(|(_, c)| c.live_bytes < SMALL_PIECE_BYTES || c.live_bytes * 3 < c.bytes * 2)
            .collect();
        wasteful.sort_by_key(|(_, contents)| contents.live_bytes * 1024 / contents.bytes);
        let live = wasteful.into_iter().flat_map(|(&id, contents)| {
            let pages = contents.pages.iter().copied();
            pages.filter(move |key| self.newest[key].piece == id)
        });
        let mut pages: Vec<_> = live
            .map_while(|key| {
                budget = budget.checked_sub(self.newest[&key].bytes)?;
                Some(key)
            })
            .collect();
        pages.sort_unstable();
        pages
    }

    pub fn remove_dead(&mut self) -> Vec<PieceId> {
        let dead = self.contents.extract_if(.., |_, c| c.live_bytes == 0);
        dead.map(|(id, _)| id).collect()
    }
}

/// Ascending ids as the gaps between them, which keeps a list of thousands small.
pub mod gaps {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::PieceId;

    pub fn serialize<S: Serializer>(ids: &[PieceId], out: S) -> Result<S::Ok, S::Error> {
        let mut next = 0;
        out.collect_seq(
            ids.iter()
                .map(|&id| id - std::mem::replace(&mut next, id + 1)),
        )
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PieceId>, D::Error> {
        let (mut ids, mut next) = (Vec::<PieceId>::deserialize(from)?, 0);
        for id in &mut ids {
            *id = id.saturating_add(next);
            if *id >= 1 << 63 {
                return Err(D::Error::custom("a piece's id is out of range"));
            }
            next = *id + 1;
        }
        Ok(ids)
    }
}
