//! Memory as a new instance has it. The data segments are its only source, so it is
//! the same wherever and whenever a program is loaded.

use anyhow::{Result, bail};
use wasmparser::{DataKind, DataSectionReader, Operator};

use super::page::{PAGE_BYTES, Page, PageKey};

#[derive(Default)]
pub struct Image {
    /// By memory, then by page. None is a page of zeros.
    memories: Vec<Vec<Option<Box<Page>>>>,
}

impl Image {
    pub fn read(segments: DataSectionReader<'_>) -> Result<Self> {
        let mut image = Self::default();
        for segment in segments {
            let segment = segment?;
            if let DataKind::Active {
                memory_index,
                offset_expr,
            } = segment.kind
            {
                let Operator::I32Const { value } = offset_expr.get_operators_reader().read()?
                else {
                    bail!("a data segment has no fixed place");
                };
                image.write(
                    memory_index as usize,
                    value.cast_unsigned() as usize,
                    segment.data,
                );
            }
        }
        Ok(image)
    }

    fn write(&mut self, memory: usize, mut address: usize, mut bytes: &[u8]) {
        self.memories
            .resize_with(self.memories.len().max(memory + 1), Vec::new);
        let pages = &mut self.memories[memory];
        pages.resize(
            pages
                .len()
                .max((address + bytes.len()).div_ceil(PAGE_BYTES)),
            None,
        );
        while !bytes.is_empty() {
            let page = pages[address / PAGE_BYTES].get_or_insert_with(|| Box::new([0; PAGE_BYTES]));
            let room = &mut page[address % PAGE_BYTES..];
            let count = room.len().min(bytes.len());
            room[..count].copy_from_slice(&bytes[..count]);
            (address, bytes) = (address + count, &bytes[count..]);
        }
    }

    pub fn page(&self, key: PageKey) -> &Page {
        let page = self
            .memories
            .get(key.memory())
            .and_then(|pages| pages.get(key.page()));
        page.and_then(Option::as_deref).unwrap_or(&[0; PAGE_BYTES])
    }
}
