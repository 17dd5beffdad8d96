//! One page of memory, written as its difference from the image, or from its stored version.
//!
//! A record is the page's key (`u32`, with the top bit set for the latter), a byte with a bit for each eighth of the page
//! that differs, and for each such eighth a `u64` with a bit for each 8-byte word
//! that differs, followed by those words XORed with the base. All are little-endian.
//! Leaving the equal words out first spares zstd most of its work.

use anyhow::{Context, Result};

/// The format's page, whatever size the machine's are.
pub const PAGE_BYTES: usize = 4096;
pub const MAX_RECORD_BYTES: usize = HEAD_BYTES + 8 * 8 + PAGE_BYTES;
const HEAD_BYTES: usize = 4 + 1;
const IS_DELTA: u32 = 1 << 31;
const PART_BYTES: usize = PAGE_BYTES / 8;

pub type Page = [u8; PAGE_BYTES];

/// A memory's index and a page's number in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PageKey(u32);

impl PageKey {
    pub fn new(memory: usize, page: usize) -> Self {
        Self((memory << 20 | page) as u32)
    }

    pub fn memory(self) -> usize {
        self.0 as usize >> 20
    }

    pub fn page(self) -> usize {
        self.0 as usize & 0xf_ffff
    }
}

pub enum Base<'a> {
    Image(&'a Page),
    Stored(&'a Page),
}

pub fn encode(out: &mut Vec<u8>, key: PageKey, page: &Page, base: Base<'_>) {
    let (base, flag) = match base {
        Base::Image(image) => (image, 0),
        Base::Stored(stored) => (stored, IS_DELTA),
    };
    out.extend((key.0 | flag).to_le_bytes());
    let parts_at = out.len();
    out.push(0);
    let parts = page
        .as_chunks::<PART_BYTES>()
        .0
        .iter()
        .zip(base.as_chunks::<PART_BYTES>().0);
    for (index, (part, base)) in parts.enumerate().filter(|(_, (part, base))| part != base) {
        let (mut mask, mut words, mut count) = (0u64, [[0; 8]; 64], 0);
        for (bit, (word, base)) in part
            .as_chunks()
            .0
            .iter()
            .zip(base.as_chunks().0)
            .enumerate()
        {
            // Without a branch, which would be mispredicted often.
            let difference = u64::from_le_bytes(*word) ^ u64::from_le_bytes(*base);
            words[count % 64] = difference.to_le_bytes();
            count += usize::from(difference != 0);
            mask |= u64::from(difference != 0) << bit;
        }
        out[parts_at] |= 1 << index;
        out.extend(mask.to_le_bytes());
        out.extend_from_slice(words[..count].as_flattened());
    }
}

/// What [`encode`] wrote for one page.
pub struct Record<'a> {
    pub key: PageKey,
    /// Whether it is against the stored version.
    pub is_delta: bool,
    parts: u8,
    /// Each part's mask, then its words.
    words: &'a [[u8; 8]],
}

impl<'a> Record<'a> {
    /// Takes the first record off `records`.
    pub fn read(records: &mut &'a [u8]) -> Result<Option<Self>> {
        if records.is_empty() {
            return Ok(None);
        }
        let split = || {
            let (&[key @ .., parts], rest) = records.split_first_chunk::<HEAD_BYTES>()?;
            let (words, mut count) = (rest.as_chunks().0, 0);
            for _ in 0..parts.count_ones() {
                count += 1 + u64::from_le_bytes(*words.get(count)?).count_ones() as usize;
            }
            let key = u32::from_le_bytes(key);
            Some(Self {
                key: PageKey(key & !IS_DELTA),
                is_delta: key & IS_DELTA != 0,
                parts,
                words: words.get(..count)?,
            })
        };
        let record = split().context("a saved page is cut short")?;
        *records = &records[record.bytes()..];
        Ok(Some(record))
    }

    pub fn bytes(&self) -> usize {
        HEAD_BYTES + size_of_val(self.words)
    }

    /// `page` holds the base.
    pub fn apply(&self, page: &mut Page) {
        let mut words = self.words.iter().map(|&word| u64::from_le_bytes(word));
        for part in set_bits(self.parts.into()) {
            let mask = words.next().expect("counted when it was read");
            for (position, difference) in set_bits(mask).zip(&mut words) {
                let word = &mut page.as_chunks_mut().0[part * 64 + position];
                *word = (u64::from_le_bytes(*word) ^ difference).to_le_bytes();
            }
        }
    }
}

fn set_bits(mask: u64) -> impl Iterator<Item = usize> {
    let remaining = |mask: u64| (mask != 0).then_some(mask);
    std::iter::successors(remaining(mask), move |mask| remaining(mask & (mask - 1)))
        .map(|mask| mask.trailing_zeros() as usize)
}
