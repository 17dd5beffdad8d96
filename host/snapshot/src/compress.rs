//! LZ4 and zstd, with contexts that are kept: making one costs more than a small snapshot does.

use std::cell::RefCell;

use anyhow::{Error, Result, bail, ensure};
use lz4_flex::block::{CompressTable, compress_into_with_table, get_maximum_output_size};
use zstd::bulk::{Compressor, Decompressor};

const LEVEL: i32 = 1;
/// No zstd frame starts with this.
const LZ4: u8 = 0;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> =
        RefCell::new(Compressor::new(LEVEL).expect("the level is valid"));
    static LZ4_TABLE: RefCell<CompressTable> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    COMPRESSOR
        .with_borrow_mut(|zstd| zstd.compress(bytes))
        .expect("any bytes compress")
}

/// For what will not be stored for long. Making zstd's tables is most of its work on a small input.
pub fn compress_quickly(bytes: &[u8]) -> Vec<u8> {
    let mut out = vec![LZ4; 5 + get_maximum_output_size(bytes.len())];
    out[1..5].copy_from_slice(&(bytes.len() as u32).to_le_bytes());
    let size =
        LZ4_TABLE.with_borrow_mut(|table| compress_into_with_table(bytes, &mut out[5..], table));
    out.truncate(5 + size.expect("it has room for the worst case"));
    out
}

pub fn decompress(bytes: &[u8], max_bytes: usize) -> Result<Vec<u8>> {
    if let Some((&LZ4, block)) = bytes.split_first() {
        let (size, block) = lz4_flex::block::uncompressed_size(block).map_err(Error::msg)?;
        ensure!(size <= max_bytes, "it is larger than a save could be");
        return lz4_flex::block::decompress(block, size).map_err(Error::msg);
    }
    match zstd::zstd_safe::get_frame_content_size(bytes) {
        Ok(Some(size)) if size <= max_bytes as u64 => {
            Ok(DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(bytes, size as usize))?)
        }
        _ => bail!("it is not compressed data of a size that a save could have"),
    }
}
