//! Keeps Go's collector from committing the run.
//!
//! Once it has used a timer, Go calls `poll_oneoff` with no delay twice in each collection. The host
//! takes that for a zero wait, which commits. So the module's calls to that import go
//! instead to an added function, which answers this one case itself.

use anyhow::{Context, Result};
use wasm_encoder::{
    BlockType, CodeSection, Encode, Function, FunctionSection, Instruction, MemArg, Module,
    RawSection,
};
use wasmparser::{FunctionBody, Operator, Parser, Payload, TypeRef};

pub fn skip_empty_polls(module: &[u8]) -> Result<Vec<u8>> {
    let mut output = Module::new();
    let mut code = CodeSection::new();
    let (mut imported, mut defined) = (0, 0);
    let mut poll = None;
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        let found = move || poll.context("Go's output does not import poll_oneoff");
        match &payload {
            Payload::ImportSection(imports) => {
                for import in imports.clone().into_imports() {
                    let import = import?;
                    if let TypeRef::Func(signature) = import.ty {
                        if import.name == "poll_oneoff" {
                            poll = Some((imported, signature));
                        }
                        imported += 1;
                    }
                }
            }
            Payload::FunctionSection(signatures) => {
                defined = signatures.count();
                let mut functions = FunctionSection::new();
                for signature in signatures.clone().into_iter().chain([Ok(found()?.1)]) {
                    functions.function(signature?);
                }
                output.section(&functions);
                continue;
            }
            Payload::CodeSectionStart { .. } => continue,
            Payload::CodeSectionEntry(body) => {
                let (import, _) = found()?;
                code.raw(&redirect(module, body, import, imported + defined)?);
                if code.len() == defined {
                    output.section(code.function(&guard(import)));
                }
            }
            _ => {}
        }
        if let Some((id, range)) = payload.as_section() {
            output.section(&RawSection {
                id,
                data: &module[range],
            });
        }
    }
    Ok(output.finish())
}

fn redirect(module: &[u8], body: &FunctionBody, from: u32, to: u32) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut copied = body.range().start;
    let mut operators = body.get_operators_reader()?;
    while !operators.eof() {
        let start = operators.original_position();
        if matches!(operators.read()?, Operator::Call { function_index } if function_index == from)
        {
            bytes.extend(&module[copied..start]);
            Instruction::Call(to).encode(&mut bytes);
            copied = operators.original_position();
        }
    }
    bytes.extend(&module[copied..body.range().end]);
    Ok(bytes)
}

fn guard(poll_oneoff: u32) -> Function {
    let [subscriptions, events, count, event_count] = [0, 1, 2, 3];
    let at = |offset| MemArg {
        offset,
        align: 0,
        memory_index: 0,
    };
    // In a WASI preview 1 subscription. A clock's kind is 0.
    let (kind, timeout) = (at(8), at(24));
    let mut function = Function::new([]);
    let mut code = function.instructions();
    code.local_get(count).i32_const(1).i32_eq();
    code.local_get(subscriptions)
        .i32_load8_u(kind)
        .i32_eqz()
        .i32_and();
    code.local_get(subscriptions)
        .i64_load(timeout)
        .i64_eqz()
        .i32_and();
    code.if_(BlockType::Empty);
    code.local_get(event_count).i32_const(0).i32_store(at(0));
    code.i32_const(0).return_().end();
    for argument in [subscriptions, events, count, event_count] {
        code.local_get(argument);
    }
    code.call(poll_oneoff).end();
    function
}
