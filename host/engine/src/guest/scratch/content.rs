//! Files' contents, in blocks. A save writes the blocks that changed, each as one piece.

use std::collections::hash_map::Entry;
use std::ops::Range;

use hibernal_snapshot::Piece;

use super::{Content, ErrorCode, NodeId, Scratch};
use crate::guest::Stored;
use crate::{Code, Result, limits};

const BLOCK_BYTES: usize = 32 << 10;
/// Blocks past this are dropped from memory at a save.
const MAX_KEPT_BLOCKS: usize = 128;
const COMPRESSION: i32 = 1;

pub(super) type BlockKey = (NodeId, u32);

pub(super) struct Block {
    /// May be short: the rest is zeros.
    bytes: Vec<u8>,
    changed: bool,
}

pub struct Changes {
    pub added: Vec<Piece>,
    pub removed: Vec<u64>,
}

/// Each block that a range of a file touches, and the range within it.
fn spans(start: u64, length: usize) -> impl Iterator<Item = (u32, Range<usize>)> {
    let (start, end) = (start as usize, start as usize + length);
    let blocks = start / BLOCK_BYTES..end.div_ceil(BLOCK_BYTES);
    blocks.filter(move |_| length > 0).map(move |block| {
        let base = block * BLOCK_BYTES;
        (
            block as u32,
            start.saturating_sub(base)..(end - base).min(BLOCK_BYTES),
        )
    })
}

impl Scratch {
    pub fn size(&self, id: NodeId) -> u64 {
        match &self.node(id).content {
            Content::File { size, .. } => *size,
            Content::Folder { .. } | Content::Link(_) => 0,
        }
    }

    pub fn resident_bytes(&self) -> usize {
        self.blocks.len() * BLOCK_BYTES
    }

    pub fn read(
        &mut self,
        file: NodeId,
        start: u64,
        length: usize,
        stored: &Stored,
    ) -> Result<Vec<u8>> {
        let start = start.min(self.size(file));
        let length = length.min((self.size(file) - start) as usize);
        let mut bytes = Vec::with_capacity(length);
        for (index, range) in spans(start, length) {
            let (block, end) = (
                &self.block((file, index), stored)?.bytes,
                bytes.len() + range.len(),
            );
            bytes.extend_from_slice(
                &block[range.start.min(block.len())..range.end.min(block.len())],
            );
            bytes.resize(end, 0);
        }
        Ok(bytes)
    }

    pub fn write(
        &mut self,
        file: NodeId,
        start: u64,
        mut bytes: &[u8],
        stored: &Stored,
    ) -> Result<Result<(), ErrorCode>> {
        let end = start.saturating_add(bytes.len() as u64);
        if bytes.is_empty() {
            return Ok(Ok(()));
        }
        if end > self.size(file)
            && let Err(full) = self.resize(file, end, stored)?
        {
            return Ok(Err(full));
        }
        for (index, range) in spans(start, bytes.len()) {
            let block = self.block((file, index), stored)?;
            block.bytes.resize(block.bytes.len().max(range.end), 0);
            let part = bytes
                .split_off(..range.len())
                .expect("the spans add up to the length");
            block.bytes[range].copy_from_slice(part);
            block.changed = true;
        }
        Ok(Ok(()))
    }

    pub fn resize(
        &mut self,
        file: NodeId,
        new_size: u64,
        stored: &Stored,
    ) -> Result<Result<(), ErrorCode>> {
        let total = (self.bytes - self.size(file)).saturating_add(new_size);
        if total > limits::SCRATCH_BYTES as u64 {
            return Ok(Err(ErrorCode::InsufficientSpace));
        }
        if new_size < self.size(file) {
            let (whole_blocks, rest) = (
                new_size as usize / BLOCK_BYTES,
                new_size as usize % BLOCK_BYTES,
            );
            if rest > 0 {
                let last = self.block((file, whole_blocks as u32), stored)?;
                last.bytes.truncate(rest);
                last.changed = true;
            }
            self.drop_blocks(file, whole_blocks + usize::from(rest > 0));
        }
        if let Content::File { size, .. } = &mut self.node_mut(file).content {
            *size = new_size;
            self.bytes = total;
        }
        Ok(Ok(()))
    }

    pub(super) fn drop_blocks(&mut self, file: NodeId, from: usize) {
        for index in from..(self.size(file) as usize).div_ceil(BLOCK_BYTES) {
            self.blocks.remove(&(file, index as u32));
        }
        if let Content::File { pieces, .. } = &mut self.node_mut(file).content {
            let dropped = pieces.split_off(&(from as u32));
            self.removed.extend(dropped.into_values());
        }
    }

    fn block(&mut self, key: BlockKey, stored: &Stored) -> Result<&mut Block> {
        let vacant = match self.blocks.entry(key) {
            Entry::Occupied(loaded) => return Ok(loaded.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let bytes = match &self.nodes[&key.0].content {
            Content::File { pieces, .. } if let Some(&piece) = pieces.get(&key.1) => {
                zstd::bulk::decompress(&stored.piece(piece)?, BLOCK_BYTES)
                    .map_err(|cause| Code::DamagedData.error(cause))?
            }
            _ => Vec::new(),
        };
        Ok(vacant.insert(Block {
            bytes,
            changed: false,
        }))
    }

    pub fn save(&mut self) -> Changes {
        let mut changed: Vec<_> = self
            .blocks
            .iter_mut()
            .filter(|(_, block)| block.changed)
            .collect();
        changed.sort_unstable_by_key(|(key, _)| **key);
        let mut added = Vec::new();
        // Consecutive ids keep the root small under zstd.
        for (id, (&(file, index), block)) in (rand::random::<u64>() >> 2..).zip(changed) {
            block.changed = false;
            if let Some(Content::File { pieces, .. }) =
                self.nodes.get_mut(&file).map(|node| &mut node.content)
            {
                self.removed.extend(pieces.insert(index, id));
            }
            let bytes =
                zstd::bulk::compress(&block.bytes, COMPRESSION).expect("any bytes compress");
            added.push(Piece { id, bytes });
        }
        if self.blocks.len() > MAX_KEPT_BLOCKS {
            self.blocks = Default::default();
        }
        Changes {
            added,
            removed: std::mem::take(&mut self.removed),
        }
    }
}
