//! zstd, with contexts that are kept: making one costs more than a small snapshot does.

use std::cell::RefCell;

use anyhow::{Result, bail};
use zstd::bulk::{Compressor, Decompressor};

const LEVEL: i32 = 1;
/// It makes no Huffman table, which for a small input is most of the work.
const QUICK_LEVEL: i32 = -1;
const SMALL_BYTES: usize = 4 << 10;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> =
        RefCell::new(Compressor::new(LEVEL).expect("the level is valid"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    compress_at(LEVEL, bytes)
}

/// For what will not be stored for long.
pub fn compress_quickly(bytes: &[u8]) -> Vec<u8> {
    compress_at(
        if bytes.len() <= SMALL_BYTES {
            QUICK_LEVEL
        } else {
            LEVEL
        },
        bytes,
    )
}

fn compress_at(level: i32, bytes: &[u8]) -> Vec<u8> {
    let compress = |zstd: &mut Compressor<'_>| {
        zstd.set_compression_level(level)
            .and_then(|()| zstd.compress(bytes))
    };
    COMPRESSOR
        .with_borrow_mut(compress)
        .expect("any bytes compress")
}

pub fn decompress(bytes: &[u8], max_bytes: usize) -> Result<Vec<u8>> {
    match zstd::zstd_safe::get_frame_content_size(bytes) {
        Ok(Some(size)) if size <= max_bytes as u64 => {
            Ok(DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(bytes, size as usize))?)
        }
        _ => bail!("it is not compressed data of a size that a save could have"),
    }
}
