//! Saves what changed in an instance's memories since its last save.
//!
//! A page is in one of three places. If it equals the image, nowhere. If it changed
//! lately it is *loose*, and every root carries it. When the loose pages outgrow the
//! root they go into a piece. Such a save also moves the live pages out of pieces that
//! are small or stale, about as many bytes as it wrote. So a run stores about twice its
//! live pages at most, and no save does much more than its share.
//!
//! A language's runtime changes a few words in each of many pages. So a small instance keeps
//! copies of its stored pages, and a loose one of those is only a *delta* from its copy.

mod image;
mod page;
mod pieces;
#[cfg_attr(not(target_os = "linux"), path = "written_portable.rs")]
mod written;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use wasmtime::{AsContextMut, Memory};
use xxhash_rust::xxh3::xxh3_128;

pub(crate) use self::image::Image;
use self::page::{Base, MAX_RECORD_BYTES, PAGE_BYTES, Page, PageKey, Record};
use self::pieces::{Known, Pieces, Version};
use self::written::Written;
use crate::compress::{compress, decompress};

const MAX_LOOSE_BYTES: usize = 16 << 10;
const MAX_DELTA_BYTES: usize = 32 << 10;
const USUAL_RECORD_BYTES: usize = 512;
const MAX_PIECE_PAGES: usize = 128;
/// What a save may move even if less than this changed.
const MIN_MOVE_BYTES: usize = 32 << 10;

/// From this many stored pages on, comparing them all at each save costs more than
/// having the kernel note writes, and no more copies are kept.
const WATCH_FROM_PAGES: usize = 1024;

/// Below 2^63. An instance's count up from a random one.
pub type PieceId = u64;

pub struct Piece {
    pub id: PieceId,
    pub bytes: Vec<u8>,
}

/// The memories' part of a root.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// In WebAssembly pages.
    pub sizes: Vec<u32>,
    /// Oldest first. A later piece overrides an earlier one, and loose pages go on top.
    #[serde(with = "pieces::gaps")]
    pub pieces: Vec<PieceId>,
    #[serde(with = "serde_bytes")]
    pub loose: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Tracker {
    written: Written,
    loose: BTreeSet<PageKey>,
    pieces: Pieces,
}

fn page_of<'a>(memories: &[&'a [u8]], key: PageKey) -> &'a Page {
    &memories[key.memory()].as_chunks().0[key.page()]
}

impl Tracker {
    pub fn resident_bytes(&self) -> usize {
        let stored = self.pieces.pages();
        (stored + stored.min(WATCH_FROM_PAGES) + self.loose.len()) * PAGE_BYTES
    }

    /// Gives the manifest, the pieces that it adds, and those that it no longer needs.
    pub fn save(
        &mut self,
        memories: &[&[u8]],
        image: &Image,
    ) -> (Manifest, Vec<Piece>, Vec<PieceId>) {
        self.find_loose(memories, image);
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        let (mut loose, outgrown) = self.encode_loose(memories, image);
        if !outgrown.is_empty() {
            added = self.flush(&outgrown, memories, image);
            // That may have moved loose pages too, or made the instance large.
            let outgrown;
            (loose, outgrown) = self.encode_loose(memories, image);
            self.store(&outgrown, memories, image, &mut added);
            removed = self.pieces.remove_dead();
        }
        self.watch_if_large(memories.iter().copied());
        let manifest = Manifest {
            sizes: memories
                .iter()
                .map(|memory| (memory.len() >> 16) as u32)
                .collect(),
            pieces: self.pieces.ids(),
            loose,
        };
        (manifest, added, removed)
    }

    fn find_loose(&mut self, memories: &[&[u8]], image: &Image) {
        for (index, memory) in memories.iter().enumerate() {
            for page in self.written.pages(memory).into_iter().flatten() {
                let key = PageKey::new(index, page);
                let page = page_of(memories, key);
                let changed = match self.pieces.newest(key) {
                    Some(stored) => !stored.known.is(page),
                    None => page != image.page(key),
                };
                _ = if changed {
                    self.loose.insert(key)
                } else {
                    self.loose.remove(&key)
                };
            }
        }
    }

    /// Only while every page is accounted for, since earlier writes are forgotten.
    fn watch_if_large<'a>(&mut self, memories: impl Iterator<Item = &'a [u8]>) {
        if self.is_large() {
            memories.for_each(|memory| self.written.watch(memory));
        }
    }

    fn is_large(&self) -> bool {
        self.pieces.pages() >= WATCH_FROM_PAGES
    }

    fn note(&self, stored: &Page) -> Known {
        match self.is_large() {
            true => Known::Hash(xxh3_128(stored)),
            false => Known::Copy(Box::new(*stored)),
        }
    }

    /// Gives the records for the root, and the pages that have outgrown it: the deltas, the others, or both.
    fn encode_loose(&self, memories: &[&[u8]], image: &Image) -> (Vec<u8>, Vec<PageKey>) {
        let base = |key| match self.pieces.newest(key).map(|stored| &stored.known) {
            Some(Known::Copy(copy)) if !self.is_large() => Base::Stored(copy),
            _ => Base::Image(image.page(key)),
        };
        let (deltas, others): (Vec<_>, Vec<_>) =
            (self.loose.iter().copied()).partition(|&key| matches!(base(key), Base::Stored(_)));
        let room = (self.loose.len() * USUAL_RECORD_BYTES).min(MAX_LOOSE_BYTES);
        let (mut records, mut outgrown) = (Vec::with_capacity(room), Vec::new());
        for (keys, most_bytes) in [(others, MAX_LOOSE_BYTES), (deltas, MAX_DELTA_BYTES)] {
            let start = records.len();
            let fits = keys.iter().all(|&key| {
                page::encode(&mut records, key, page_of(memories, key), base(key));
                records.len() - start <= most_bytes
            });
            if !fits {
                records.truncate(start);
                outgrown.extend(keys);
            }
        }
        (records, outgrown)
    }

    /// Moved pages get pieces of their own. Beside pages that change often they would soon move again.
    fn flush(&mut self, changed: &[PageKey], memories: &[&[u8]], image: &Image) -> Vec<Piece> {
        let mut added = Vec::new();
        let bytes = self.store(changed, memories, image, &mut added);
        let moved = self
            .pieces
            .pages_to_move(added[0].id, bytes.max(MIN_MOVE_BYTES));
        self.store(&moved, memories, image, &mut added);
        added
    }

    /// Gives the bytes of the records.
    fn store(
        &mut self,
        pages: &[PageKey],
        memories: &[&[u8]],
        image: &Image,
        added: &mut Vec<Piece>,
    ) -> usize {
        let (mut records, mut total) = (Vec::new(), 0);
        for (id, keys) in (self.pieces.next_id()..).zip(pages.chunks(MAX_PIECE_PAGES)) {
            records.clear();
            for &key in keys {
                let (page, start) = (page_of(memories, key), records.len());
                page::encode(&mut records, key, page, Base::Image(image.page(key)));
                let (bytes, known) = (records.len() - start, self.note(page));
                self.loose.remove(&key);
                self.pieces.add(
                    key,
                    Version {
                        piece: id,
                        bytes,
                        known,
                    },
                );
            }
            total += records.len();
            added.push(Piece {
                id,
                bytes: compress(&records),
            });
        }
        total
    }

    /// Writes the saved pages into a new instance's memories, newest version first.
    pub fn restore(
        &mut self,
        manifest: &Manifest,
        mut store: impl AsContextMut,
        memories: &[Memory],
        mut read: impl FnMut(PieceId) -> Result<Vec<u8>>,
    ) -> Result<()> {
        for (memory, &size) in memories.iter().zip(&manifest.sizes) {
            let growth = u64::from(size).checked_sub(memory.size(&store));
            if growth != Some(0) {
                memory.grow(&mut store, growth.context("a saved memory is too small")?)?;
            }
        }
        let (mut records, mut deltas) = (&manifest.loose[..], Vec::new());
        while let Some(record) = Record::read(&mut records)? {
            if record.is_delta {
                deltas.push(record);
            } else {
                record.apply(page_in(&mut store, memories, record.key)?);
                self.loose.insert(record.key);
            }
        }
        for &piece in manifest.pieces.iter().rev() {
            let bytes = decompress(&read(piece)?, MAX_PIECE_PAGES * MAX_RECORD_BYTES);
            let bytes = bytes.context("a piece of the snapshot is damaged")?;
            let mut records = &bytes[..];
            while let Some(record) = Record::read(&mut records)? {
                let (key, bytes, mut known) = (record.key, record.bytes(), Known::Nothing);
                if !self.loose.contains(&key) && self.pieces.newest(key).is_none() {
                    let page = page_in(&mut store, memories, key)?;
                    record.apply(page);
                    known = self.note(page);
                }
                self.pieces.add(
                    key,
                    Version {
                        piece,
                        bytes,
                        known,
                    },
                );
            }
        }
        for delta in deltas {
            delta.apply(page_in(&mut store, memories, delta.key)?);
            self.loose.insert(delta.key);
        }
        self.watch_if_large(memories.iter().map(|memory| memory.data(&store)));
        Ok(())
    }
}

fn page_in<'a>(
    store: &'a mut impl AsContextMut,
    memories: &[Memory],
    key: PageKey,
) -> Result<&'a mut Page> {
    let memory = memories
        .get(key.memory())
        .map(|memory| memory.data_mut(store.as_context_mut()));
    (memory.and_then(|memory| memory.as_chunks_mut().0.get_mut(key.page())))
        .context("a saved page lies outside its memory")
}
