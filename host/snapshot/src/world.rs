use std::marker::PhantomData;

use crate::abi::{self, Value};
use crate::layout::{Function, Layout};

/// What a component imports and exports.
#[derive(Clone, Copy)]
pub struct World<'a>(pub(crate) &'a Layout);

/// An exported function whose parameters, as a tuple, are `P` and whose result is `R`.
pub struct Entry<P, R> {
    pub(crate) position: usize,
    types: PhantomData<fn(P) -> R>,
}

impl<'a> World<'a> {
    /// `interface` is as [`crate::Linker::interface`] takes it, or empty for a bare function.
    pub fn entry<P: Value, R: Value>(self, interface: &str, name: &str) -> Option<Entry<P, R>> {
        let signature = abi::signature::<P, R>();
        let position = (self.0.exports.iter())
            .position(|f| f.interface == interface && f.name == name && f.signature == signature)?;
        Some(Entry {
            position,
            types: PhantomData,
        })
    }

    /// The full name of each exported function.
    pub fn exports(self) -> impl Iterator<Item = String> {
        self.0.exports.iter().map(Function::full_name)
    }

    /// The interface of each imported function.
    pub fn imports(self) -> impl Iterator<Item = &'a str> {
        self.0
            .imports
            .iter()
            .map(|import| import.function.interface.as_str())
    }
}
