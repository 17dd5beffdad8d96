//! Saves what changed in an instance's memories since its last save.
//!
//! A page is in one of three places. If it equals the image, nowhere. If it changed
//! lately it is *loose*, and every root carries it. When the loose pages outgrow the
//! root they go into a piece. Small pieces are merged as the digits of a binary
//! counter are, and a piece that is mostly out of date is rewritten, so a run stores
//! about twice its live pages at most and no save does much more than its share.

mod image;
mod page;
#[cfg_attr(not(target_os = "linux"), path = "written_portable.rs")]
mod written;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wasmtime::{AsContextMut, Memory};
use xxhash_rust::xxh3::xxh3_128;

pub(crate) use self::image::Image;
use self::page::{MAX_RECORD_BYTES, PAGE_BYTES, Page, PageKey, Records};
use self::written::Written;
use crate::compress::{compress, decompress};

const MAX_LOOSE_BYTES: usize = 16 << 10;
const MAX_PIECE_PAGES: usize = 128;

/// From this many stored pages on, hashing them all at each save costs more than
/// having the kernel note writes.
const WATCH_FROM_PAGES: usize = 1024;

/// Random, and below 2^63.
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
    /// Oldest first. A later piece overrides an earlier one, and loose pages override all.
    pub pieces: Vec<PieceId>,
    #[serde(with = "serde_bytes")]
    loose: Vec<u8>,
    rewrite_allowance: usize,
}

#[derive(Default)]
pub(crate) struct Tracker {
    written: Written,
    loose: BTreeSet<PageKey>,
    /// The newest stored version of each page. Its hash is known unless the page is loose.
    stored: BTreeMap<PageKey, Stored>,
    pieces: Vec<PieceId>,
    contents: BTreeMap<PieceId, Contents>,
    /// How many pages may be written for the sake of dropping stale pieces.
    rewrite_allowance: usize,
}

struct Stored {
    piece: PieceId,
    hash: Option<u128>,
}

#[derive(Default)]
struct Contents {
    pages: Vec<PageKey>,
    /// How many of them no later piece overrides.
    live: usize,
}

fn page_of<'a>(memories: &[&'a [u8]], key: PageKey) -> &'a Page {
    &memories[key.memory()].as_chunks().0[key.page()]
}

fn encode(
    keys: impl IntoIterator<Item = PageKey>,
    memories: &[&[u8]],
    image: &Image,
    stop_past: usize,
) -> Vec<u8> {
    let mut records = Vec::new();
    for key in keys {
        page::encode(&mut records, key, page_of(memories, key), image.page(key));
        if records.len() > stop_past {
            break;
        }
    }
    records
}

impl Tracker {
    pub fn resident_bytes(&self) -> usize {
        (self.stored.len() + self.loose.len()) * PAGE_BYTES
    }

    /// Gives the manifest, the pieces that it adds, and those that it no longer needs.
    pub fn save(
        &mut self,
        memories: &[&[u8]],
        image: &Image,
    ) -> (Manifest, Vec<Piece>, Vec<PieceId>) {
        self.find_loose(memories, image);
        let mut loose = encode(self.loose.iter().copied(), memories, image, MAX_LOOSE_BYTES);
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        if loose.len() > MAX_LOOSE_BYTES {
            loose.clear();
            let pages = self.pages_to_store();
            added = self.store(&pages, memories, image);
            removed = self
                .pieces
                .extract_if(.., |id| self.contents[id].live == 0)
                .collect();
            removed.iter().for_each(|id| _ = self.contents.remove(id));
        }
        let manifest = Manifest {
            sizes: memories
                .iter()
                .map(|memory| (memory.len() >> 16) as u32)
                .collect(),
            pieces: self.pieces.clone(),
            loose,
            rewrite_allowance: self.rewrite_allowance,
        };
        (manifest, added, removed)
    }

    fn find_loose(&mut self, memories: &[&[u8]], image: &Image) {
        let watch = self.stored.len() >= WATCH_FROM_PAGES;
        for (index, memory) in memories.iter().enumerate() {
            for page in self.written.pages(memory, watch).into_iter().flatten() {
                let key = PageKey::new(index, page);
                let page = page_of(memories, key);
                let changed = match self.stored.get(&key) {
                    Some(stored) => stored.hash != Some(xxh3_128(page)),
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

    /// The loose pages, and the live pages of the pieces that should go.
    fn pages_to_store(&mut self) -> Vec<PageKey> {
        let mut pages = std::mem::take(&mut self.loose);
        self.rewrite_allowance = self.rewrite_allowance.min(MAX_PIECE_PAGES) + pages.len();
        let absorb = |pages: &mut BTreeSet<PageKey>, id: &PieceId| {
            pages.extend(
                self.contents[id]
                    .pages
                    .iter()
                    .filter(|key| self.stored[key].piece == *id),
            );
        };
        let mut stale: Vec<_> = self
            .contents
            .iter()
            .filter(|(_, c)| c.live * 2 < c.pages.len())
            .collect();
        stale.sort_by_key(|(_, contents)| contents.live);
        for (id, contents) in stale {
            let Some(left) = self.rewrite_allowance.checked_sub(contents.live) else {
                break;
            };
            self.rewrite_allowance = left;
            absorb(&mut pages, id);
        }
        for id in self.pieces.iter().rev() {
            let live = self.contents[id].live;
            if live > pages.len() || live + pages.len() > MAX_PIECE_PAGES {
                break;
            }
            absorb(&mut pages, id);
        }
        pages.into_iter().collect()
    }

    fn store(&mut self, pages: &[PageKey], memories: &[&[u8]], image: &Image) -> Vec<Piece> {
        // Consecutive ids keep a long list of them small under zstd.
        let ids = rand::random::<PieceId>() >> 2..;
        let piece = |(id, keys): (PieceId, &[PageKey])| {
            self.pieces.push(id);
            for &key in keys {
                self.record(id, key, Some(xxh3_128(page_of(memories, key))));
            }
            let bytes = compress(&encode(keys.iter().copied(), memories, image, usize::MAX));
            Piece { id, bytes }
        };
        ids.zip(pages.chunks(MAX_PIECE_PAGES)).map(piece).collect()
    }

    fn record(&mut self, piece: PieceId, key: PageKey, hash: Option<u128>) {
        if let Some(old) = self.stored.insert(key, Stored { piece, hash }) {
            self.contents.entry(old.piece).or_default().live -= 1;
        }
        let contents = self.contents.entry(piece).or_default();
        contents.pages.push(key);
        contents.live += 1;
    }

    /// Writes the saved pages into a new instance's memories, newest version first.
    pub fn restore(
        &mut self,
        manifest: &Manifest,
        mut store: impl AsContextMut,
        memories: &[Memory],
        mut piece: impl FnMut(PieceId) -> Result<Vec<u8>>,
    ) -> Result<()> {
        for (memory, &size) in memories.iter().zip(&manifest.sizes) {
            let growth = u64::from(size).checked_sub(memory.size(&store));
            if growth != Some(0) {
                memory.grow(&mut store, growth.context("a saved memory is too small")?)?;
            }
        }
        let mut records = Records(&manifest.loose);
        while let Some(key) = records.next_key()? {
            records.apply(Some(page_in(&mut store, memories, key)?))?;
            self.loose.insert(key);
        }
        for &id in manifest.pieces.iter().rev() {
            ensure!(
                self.contents.insert(id, Contents::default()).is_none(),
                "a piece is listed twice"
            );
            let bytes = decompress(&piece(id)?, MAX_PIECE_PAGES * MAX_RECORD_BYTES);
            let bytes = bytes.context("a piece of the snapshot is damaged")?;
            let mut records = Records(&bytes);
            while let Some(key) = records.next_key()? {
                if self.stored.contains_key(&key) {
                    records.apply(None)?;
                    self.contents.entry(id).or_default().pages.push(key);
                } else if self.loose.contains(&key) {
                    records.apply(None)?;
                    self.record(id, key, None);
                } else {
                    let page = page_in(&mut store, memories, key)?;
                    records.apply(Some(page))?;
                    self.record(id, key, Some(xxh3_128(page)));
                }
            }
        }
        self.pieces.clone_from(&manifest.pieces);
        self.rewrite_allowance = manifest.rewrite_allowance;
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
