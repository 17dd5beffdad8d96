//! The canonical ABI: how Rust values cross to and from a guest.
//!
//! A Rust type stands for a WIT type by implementing [`Value`]; the macros
//! [`record!`](crate::record), [`variant!`](crate::variant) and
//! [`flags!`](crate::flags) do that for declarations. A guest's imports are
//! checked against these descriptions, so a mismatch is refused, never misread.

mod compound;
mod macros;
mod resource;
mod scalar;

use anyhow::{Context, Result, ensure};

pub use self::resource::{Borrow, Own, Resource};
#[doc(hidden)]
pub use anyhow;

/// Past these, values travel through memory.
pub(crate) const MAX_FLAT_PARAMS: usize = 16;
pub(crate) const MAX_FLAT_RESULTS: usize = 1;

/// Lists may overlap in a guest's memory, so their sum needs a limit of its own.
const MAX_LIFTED_BYTES: usize = 128 << 20;

pub trait Value: Sized {
    const LAYOUT: Layout;

    fn describe(out: &mut Description);
    fn lift(from: &mut Reader<'_>) -> Result<Self>;
    fn lower(self, to: &mut Writer<'_>) -> Result<()>;

    /// Bytes override these two, to move in one copy.
    fn lift_many(from: &mut Reader<'_>, count: usize) -> Result<Vec<Self>> {
        (0..count).map(|_| Self::lift(from)).collect()
    }

    fn lower_many(items: Vec<Self>, to: &mut Writer<'_>) -> Result<()> {
        items.into_iter().try_for_each(|item| item.lower(to))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Layout {
    pub size: usize,
    pub align: usize,
    /// How many core values it is when it is passed directly.
    pub flat: usize,
}

impl Layout {
    pub const fn scalar(size: usize) -> Self {
        Self {
            size,
            align: size,
            flat: 1,
        }
    }

    pub const fn record(fields: &[Self]) -> Self {
        let (mut all, mut i) = (
            Self {
                size: 0,
                align: 1,
                flat: 0,
            },
            0,
        );
        while i < fields.len() {
            all.size = all.size.next_multiple_of(fields[i].align) + fields[i].size;
            all.align = max(all.align, fields[i].align);
            all.flat += fields[i].flat;
            i += 1;
        }
        all.size = all.size.next_multiple_of(all.align);
        all
    }

    /// For at most 256 cases.
    pub const fn variant(payloads: &[Self]) -> Self {
        let (mut widest, mut i) = (Self::record(&[]), 0);
        while i < payloads.len() {
            widest.size = max(widest.size, payloads[i].size);
            widest.align = max(widest.align, payloads[i].align);
            widest.flat = max(widest.flat, payloads[i].flat);
            i += 1;
        }
        Self::record(&[Self::scalar(1), widest])
    }
}

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

/// A type written out for comparing. Letter case, `-` and `_` are left out of names.
#[derive(Default)]
pub struct Description(String);

impl Description {
    pub fn word(&mut self, word: &str) {
        if !self.0.is_empty() && !self.0.ends_with('(') {
            self.0.push(' ');
        }
        let letters = word.chars().filter(char::is_ascii_alphanumeric);
        self.0
            .extend(letters.map(|letter| letter.to_ascii_lowercase()));
    }

    pub fn group(&mut self, name: &str, contents: impl FnOnce(&mut Self)) {
        self.word(name);
        self.0.push('(');
        contents(self);
        self.0.push(')');
    }

    /// A variant's case. `()` stands for no payload.
    pub fn case<T: Value>(&mut self, name: &str) {
        self.group(name, |out| {
            if T::LAYOUT.flat > 0 {
                T::describe(out);
            }
        });
    }

    pub(crate) fn returns(&mut self) {
        self.0.push_str(" ->");
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn finish(self) -> String {
        self.0
    }
}

/// A function's type, from its parameters as a tuple and its result.
pub(crate) fn signature<P: Value, R: Value>() -> String {
    let mut out = Description::default();
    P::describe(&mut out);
    out.returns();
    R::describe(&mut out);
    out.finish()
}

/// The side of a guest that values need.
pub(crate) trait Guest {
    fn memory(&mut self) -> &mut [u8];
    fn allocate(&mut self, layout: Layout, count: usize) -> Result<u32>;
    /// These give and take the host's number for a resource.
    fn take_handle(&mut self, handle: u32) -> Result<u32>;
    fn borrow_handle(&mut self, handle: u32) -> Result<u32>;
    fn give_handle(&mut self, resource: u32) -> Result<u32>;
}

/// A position in core values that are passed directly, or else in memory.
pub struct Cursor<'a, Flat> {
    guest: &'a mut dyn Guest,
    flat: Option<Flat>,
    at: usize,
    lifted_bytes: usize,
}

pub type Reader<'a> = Cursor<'a, &'a [u64]>;
pub type Writer<'a> = Cursor<'a, &'a mut [u64]>;

impl<'a, Flat> Cursor<'a, Flat> {
    pub(crate) fn flat(guest: &'a mut dyn Guest, values: Flat) -> Self {
        Self {
            guest,
            flat: Some(values),
            at: 0,
            lifted_bytes: 0,
        }
    }

    /// Runs `inside` on a record's or variant's contents, and ends up after it.
    pub fn within<R>(
        &mut self,
        layout: Layout,
        inside: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        self.align(layout);
        let end = self.at
            + if self.flat.is_some() {
                layout.flat
            } else {
                layout.size
            };
        let result = inside(self)?;
        self.at = end;
        Ok(result)
    }

    pub(crate) fn in_memory<R>(
        &mut self,
        pointer: u32,
        layout: Layout,
        count: usize,
        inside: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let pointer = pointer as usize;
        ensure!(
            pointer.is_multiple_of(layout.align),
            "the guest gave a misaligned pointer"
        );
        ensure!(
            pointer + layout.size * count <= self.guest.memory().len(),
            "the guest gave a pointer outside its memory"
        );
        let outer = (self.flat.take(), std::mem::replace(&mut self.at, pointer));
        let result = inside(self);
        (self.flat, self.at) = outer;
        result
    }

    fn align(&mut self, layout: Layout) {
        if self.flat.is_none() {
            self.at = self.at.next_multiple_of(layout.align);
        }
    }

    /// Only under [`Self::in_memory`], which has checked the bounds.
    fn bytes(&mut self, count: usize) -> &mut [u8] {
        self.at += count;
        &mut self.guest.memory()[self.at - count..self.at]
    }
}

impl Reader<'_> {
    /// Flat values keep their bits in the low end, so joined variant payloads need no conversion.
    pub fn scalar(&mut self, size: usize) -> u64 {
        if let Some(flat) = self.flat {
            self.at += 1;
            return flat[self.at - 1];
        }
        self.align(Layout::scalar(size));
        let mut bits = [0; 8];
        bits[..size].copy_from_slice(self.bytes(size));
        u64::from_le_bytes(bits)
    }

    /// Reads a variant's case number, and leaves `payload` to read the rest.
    pub fn case<R>(
        &mut self,
        layout: Layout,
        payload: impl FnOnce(&mut Self, u32) -> Result<Option<R>>,
    ) -> Result<R> {
        self.within(layout, |from| {
            let case = from.scalar(1) as u32;
            from.align(layout);
            payload(from, case)?.context("the guest gave an unknown case of a variant")
        })
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.lifted_bytes += bytes;
        ensure!(
            self.lifted_bytes <= MAX_LIFTED_BYTES,
            "the guest passed more than {} MiB in one call",
            MAX_LIFTED_BYTES >> 20
        );
        Ok(())
    }

    /// Parameters or a result, which come through a pointer if they are too many.
    pub(crate) fn all<T: Value>(&mut self, max_flat: usize) -> Result<T> {
        if T::LAYOUT.flat <= max_flat {
            return T::lift(self);
        }
        let pointer = u32::lift(self)?;
        self.in_memory(pointer, T::LAYOUT, 1, T::lift)
    }
}

impl Writer<'_> {
    pub fn scalar(&mut self, size: usize, bits: u64) {
        if let Some(flat) = &mut self.flat {
            flat[self.at] = bits;
            self.at += 1;
        } else {
            self.align(Layout::scalar(size));
            self.bytes(size)
                .copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }

    pub fn case(&mut self, layout: Layout, case: u32, payload: impl Value) -> Result<()> {
        self.within(layout, |to| {
            to.scalar(1, case.into());
            to.align(layout);
            payload.lower(to)
        })
    }
}
