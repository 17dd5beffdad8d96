//! The exports through which the runtime re-enters a function.
//!
//! Each takes a position in its group, calls that function with dummy arguments,
//! and leaves its results in the result globals. It gives 1 if the function threw,
//! and leaves the exception for the next frame. One export for each function would
//! have wasmtime compile a trampoline for each.

use std::collections::HashMap;

use wasm_encoder::{BlockType, Catch, Function, InstructionSink, ValType};

use super::Shared;
use super::words::push_zero;
use crate::Refusal;
use crate::layout::RESUME_GROUP;
use crate::rewrite::module::{Module, add};

/// `functions` are in ascending order.
pub fn add_resumers(
    module: &mut Module,
    shared: &Shared,
    functions: &[u32],
) -> Result<(), Refusal> {
    let ty = module.add_type(&[ValType::I32], &[ValType::I32]);
    for group in functions.chunk_by(|a, b| a / RESUME_GROUP == b / RESUME_GROUP) {
        let body = resumer(module, shared, group)?;
        let resumer = module.add_function(ty, body);
        let resumers = &mut module.layout.resumers;
        resumers.resize((group[0] / RESUME_GROUP) as usize, None);
        resumers.push(Some(resumer));
    }
    Ok(())
}

fn resumer(module: &Module, shared: &Shared, group: &[u32]) -> Result<Vec<u8>, Refusal> {
    let (mut code, mut locals, mut result_locals) = (Vec::new(), Vec::new(), HashMap::new());
    let mut out = InstructionSink::new(&mut code);
    if shared.thrown.is_some() {
        out.block(BlockType::Result(ValType::EXNREF));
        out.try_table(BlockType::Empty, [Catch::AllRef { label: 0 }]);
    }
    let unknown = group.len() as u32;
    let mut cases = vec![unknown; RESUME_GROUP as usize];
    for (case, function) in (0..).zip(group) {
        cases[(function % RESUME_GROUP) as usize] = case;
        out.block(BlockType::Empty);
    }
    out.block(BlockType::Empty)
        .local_get(0)
        .br_table(cases, unknown);
    for &function in group {
        InstructionSink::new(&mut code).end();
        let ty = module.type_of(function);
        ty.params().iter().for_each(|&ty| push_zero(&mut code, ty));
        let results = (0u32..).zip(ty.results()).map(|(position, &ty)| {
            let local = result_locals
                .entry((position, ty))
                .or_insert_with(|| add(&mut locals, ty) + 1);
            (*local, ty)
        });
        let results: Vec<_> = results.collect();
        let mut out = InstructionSink::new(&mut code);
        out.call(function);
        results
            .iter()
            .rev()
            .for_each(|&(local, _)| _ = out.local_set(local));
        shared
            .words
            .store(&mut code, &results, shared.first_result)?;
        InstructionSink::new(&mut code).i32_const(0).return_();
    }
    let mut out = InstructionSink::new(&mut code);
    out.end().unreachable();
    if let Some(thrown) = shared.thrown {
        out.end()
            .unreachable()
            .end()
            .global_set(thrown)
            .i32_const(1);
    }
    out.end();
    Ok([
        Function::new_with_locals_types(locals).into_raw_body(),
        code,
    ]
    .concat())
}
