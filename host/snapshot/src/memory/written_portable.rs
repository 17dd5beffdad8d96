//! Without the kernel's help, any page may have been written.

use std::ops::Range;

use super::page::PAGE_BYTES;

#[derive(Default)]
pub struct Written;

impl Written {
    pub fn pages(&mut self, memory: &[u8]) -> [Range<usize>; 1] {
        [0..memory.len() / PAGE_BYTES]
    }

    pub fn watch(&mut self, _memory: &[u8]) {}
}
