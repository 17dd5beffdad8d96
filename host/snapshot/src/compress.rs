//! zstd, with contexts that are kept: making one costs more than a small snapshot does.

use std::cell::RefCell;

use anyhow::{Result, bail};
use zstd::bulk::{Compressor, Decompressor};

const LEVEL: i32 = 1;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> =
        RefCell::new(Compressor::new(LEVEL).expect("the level is valid"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    COMPRESSOR
        .with_borrow_mut(|zstd| zstd.compress(bytes))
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
