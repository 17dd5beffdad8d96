//! Lets a function leave at any call that may park (a *site*), and come back to it.
//!
//! **Leaving.** A host function that parks sets the `state` global and returns.
//! After each site the caller tests `state`. If it is set, the caller copies its
//! live values to the slot globals, has the runtime record them as a frame, and
//! returns to its own caller, which does the same.
//!
//! **Coming back** goes innermost frame first, one at a time. The runtime fills
//! the slots, sets `state` to the site's number and enters the function, which
//! jumps to just after that site and takes the call's results from the result
//! globals. When it returns, its results go there for the next frame. No call is
//! ever made twice, so arguments, table contents and tail calls do not matter,
//! and the frames that a slice does not return to are not touched.
//!
//! The path that does not park pays one test of `state` after each site, and one
//! at the head of each function and loop that has a site.

mod emit;
mod liveness;
mod outline;
mod resume;
mod words;

use rayon::prelude::*;
use wasm_encoder::{RefType, TableType, ValType};
use wasmparser::{Parser, ValidPayload, Validator};

use self::words::Words;
use super::features;
use super::module::{Const, Mode, Module, Segment, add};
use super::reach::Reach;
use crate::Refusal;
use crate::limits::MAX_TABLE_ELEMENTS;

/// Where instrumented code finds the things that it shares.
struct Shared {
    state: u32,
    /// An exception on its way from a resumed frame to the next. None if there are no tags.
    thrown: Option<u32>,
    first_result: u32,
    /// Slots are the last globals, since their number is known last.
    first_slot: u32,
    words: Words,
}

pub fn instrument(module: &mut Module, reach: &Reach) -> Result<(), Refusal> {
    let shared = prepare(module, reach)?;
    let linked = module.encode_without_exports();
    let mut validator = Validator::new_with_features(features::SUPPORTED);
    let mut candidates = Vec::new();
    for payload in Parser::new(0).parse_all(&linked) {
        if let ValidPayload::Func(function, body) = validator.payload(&payload?)? {
            let calls = &module.functions[function.index as usize].uses.calls;
            if calls.iter().any(|&callee| reach.may_park(callee)) {
                candidates.push((function, body));
            }
        }
    }
    let rewritten = candidates.into_par_iter().map(|(function, body)| {
        let index = function.index;
        let outline = outline::Outline::read(module, reach, function, &body)?;
        if outline.sites.is_empty() {
            return Ok(None);
        }
        let live = liveness::Liveness::of(&outline)?;
        Ok(Some((
            index,
            emit::emit(module, &shared, index, &outline, &live)?,
        )))
    });
    let rewritten = rewritten.collect::<Result<Vec<_>, Refusal>>()?;

    let (mut slots, mut resumable) = (0, Vec::new());
    for (index, emitted) in rewritten.into_iter().flatten() {
        slots = slots.max(emitted.slots);
        resumable.push(index);
        let function = &mut module.functions[index as usize];
        (function.body, function.cold_branches) = (emitted.body, emitted.cold_branches);
    }
    module.layout.slots = (0..slots).map(|_| add_word(module)).collect();
    resume::add_resumers(module, &shared, &resumable)
}

fn add_word(module: &mut Module) -> u32 {
    module.add_mutable_global(ValType::I64, Const::I64(0))
}

fn prepare(module: &mut Module, reach: &Reach) -> Result<Shared, Refusal> {
    // A label that is moved keeps its results and loses its parameters.
    for ty in module.types.clone() {
        module.add_type(&[], ty.results());
    }
    let references = add_reference_table(module, reach)?;
    let words = Words::new(module, references);
    let state = module.add_mutable_global(ValType::I32, Const::I32(0));
    let thrown = (!module.tags.is_empty())
        .then(|| module.add_mutable_global(ValType::EXNREF, Const::zero(ValType::EXNREF)));
    let widest = module
        .types
        .iter()
        .map(|ty| words.count_all(ty.results()))
        .max();
    let first_result = add_word(module);
    for _ in 1..widest.unwrap_or(0) {
        add_word(module);
    }
    (module.layout.state, module.layout.result) = (state, first_result);
    Ok(Shared {
        state,
        thrown,
        first_result,
        first_slot: module.globals.len() as u32,
        words,
    })
}

/// Position 0 is the null reference. wasmtime fills the table lazily, so it costs nothing unused.
fn add_reference_table(module: &mut Module, reach: &Reach) -> Result<u32, Refusal> {
    let size = reach.referenced.len() + 1;
    Refusal::at_most(size, MAX_TABLE_ELEMENTS, "functions that are referred to")?;
    let table = TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: size as u64,
        maximum: Some(size as u64),
        shared: false,
    };
    let target = add(&mut module.tables, table);
    let functions = reach
        .referenced
        .iter()
        .map(|&function| Const::Function(function));
    module.elements.push(Segment {
        contents: (RefType::FUNCREF, functions.collect()),
        mode: Mode::Active { target, offset: 1 },
    });
    module.layout.reference_table = Some(target);
    Ok(target)
}
