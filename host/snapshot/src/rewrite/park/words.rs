//! Turns a value of any type into `i64` words, and back.
//!
//! A function reference is its position in the reference table. An exception is
//! its tag and payload, read by throwing and catching it; a copy cannot be told
//! from the original. No other reference can be anything but null in a component.

use wasm_encoder::{BlockType, Catch, Encode, Function, InstructionSink, ValType};

use crate::Refusal;
use crate::layout::Builtin;
use crate::rewrite::module::{Const, Module};
use crate::rewrite::reach::is_exception;

const MAX_PAYLOAD_WORDS: u32 = 256;

pub struct Words {
    reference_table: u32,
    /// None if an exception can hold another, or very many values.
    exceptions: Option<Exceptions>,
}

#[derive(Clone, Copy)]
struct Exceptions {
    words: u32,
    split: u32,
    join: u32,
}

impl Words {
    pub fn new(module: &mut Module, reference_table: u32) -> Self {
        let mut words = Self {
            reference_table,
            exceptions: None,
        };
        let payloads = module
            .tags
            .iter()
            .map(|&ty| module.types[ty as usize].params().to_vec());
        let payloads: Vec<_> = payloads.collect();
        let widest = payloads
            .iter()
            .map(|payload| words.count_all(payload))
            .max()
            .unwrap_or(0);
        if widest <= MAX_PAYLOAD_WORDS && !payloads.iter().flatten().any(|&ty| is_exception(ty)) {
            words.exceptions = Some(words.add_exception_helpers(module, &payloads, widest + 1));
        }
        words
    }

    pub fn count(&self, ty: ValType) -> u32 {
        match ty {
            ValType::V128 => 2,
            ValType::Ref(_) if is_exception(ty) => self.exceptions.map_or(0, |e| e.words),
            ValType::Ref(_) if ty != ValType::FUNCREF => 0,
            _ => 1,
        }
    }

    pub fn count_all(&self, types: &[ValType]) -> u32 {
        types.iter().map(|&ty| self.count(ty)).sum()
    }

    /// Copies locals to consecutive globals, and gives the number of those.
    pub fn store(
        &self,
        out: &mut Vec<u8>,
        locals: &[(u32, ValType)],
        first: u32,
    ) -> Result<u32, Refusal> {
        let mut next = first;
        for &(local, ty) in locals {
            if is_exception(ty) && self.exceptions.is_none() {
                return Err(Refusal::unsupported(
                    "nested or very large exceptions across a wait",
                ));
            }
            self.split(out, local, ty);
            let globals = next..next + self.count(ty);
            next = globals.end;
            for global in globals.rev() {
                InstructionSink::new(out).global_set(global);
            }
        }
        Ok(next - first)
    }

    /// The reverse of [`Self::store`].
    pub fn load(&self, out: &mut Vec<u8>, locals: &[(u32, ValType)], first: u32) {
        let mut next = first;
        for &(local, ty) in locals {
            self.join(out, ty, |out, word| _ = out.global_get(next + word));
            InstructionSink::new(out).local_set(local);
            next += self.count(ty);
        }
    }

    /// Pushes a local's words.
    fn split(&self, out: &mut Vec<u8>, local: u32, ty: ValType) {
        if self.count(ty) == 0 {
            return;
        }
        let mut out = InstructionSink::new(out);
        out.local_get(local);
        match (ty, self.exceptions) {
            (ValType::I32, _) => out.i64_extend_i32_u(),
            (ValType::I64, _) => &mut out,
            (ValType::F32, _) => out.i32_reinterpret_f32().i64_extend_i32_u(),
            (ValType::F64, _) => out.i64_reinterpret_f64(),
            (ValType::V128, _) => out
                .i64x2_extract_lane(0)
                .local_get(local)
                .i64x2_extract_lane(1),
            (_, Some(exceptions)) if is_exception(ty) => out.call(exceptions.split),
            (ValType::Ref(_), _) => out.call(Builtin::ReferenceId as u32),
        };
    }

    /// Pushes the value whose words `word` pushes.
    fn join(&self, out: &mut Vec<u8>, ty: ValType, word: impl Fn(&mut InstructionSink<'_>, u32)) {
        if self.count(ty) == 0 {
            return push_zero(out, ty);
        }
        let mut out = InstructionSink::new(out);
        word(&mut out, 0);
        match (ty, self.exceptions) {
            (ValType::I32, _) => out.i32_wrap_i64(),
            (ValType::I64, _) => &mut out,
            (ValType::F32, _) => out.i32_wrap_i64().f32_reinterpret_i32(),
            (ValType::F64, _) => out.f64_reinterpret_i64(),
            (ValType::V128, _) => {
                word(out.i64x2_splat(), 1);
                out.i64x2_replace_lane(1)
            }
            (_, Some(exceptions)) if is_exception(ty) => {
                (1..exceptions.words).for_each(|index| word(&mut out, index));
                out.call(exceptions.join)
            }
            (ValType::Ref(_), _) => out.i32_wrap_i64().table_get(self.reference_table),
        };
    }

    /// The first word is the tag's index plus one, or zero for null.
    fn add_exception_helpers(
        &self,
        module: &mut Module,
        payloads: &[Vec<ValType>],
        words: u32,
    ) -> Exceptions {
        let all_words = vec![ValType::I64; words as usize];
        let split_type = module.add_type(&[ValType::EXNREF], &all_words);
        let join_type = module.add_type(&all_words, &[ValType::EXNREF]);
        let split = self.split_exception(module, payloads, words);
        Exceptions {
            words,
            split: module.add_function(split_type, split),
            join: module.add_function(join_type, self.join_exception(payloads)),
        }
    }

    fn split_exception(
        &self,
        module: &mut Module,
        payloads: &[Vec<ValType>],
        words: u32,
    ) -> Vec<u8> {
        let mut body = Function::new_with_locals_types(payloads.concat()).into_raw_body();
        let return_padded = |body: &mut Vec<u8>, pushed: u32| {
            (pushed..words).for_each(|_| push_zero(body, ValType::I64));
            InstructionSink::new(body).return_();
        };
        InstructionSink::new(&mut body)
            .local_get(0)
            .ref_is_null()
            .if_(BlockType::Empty);
        return_padded(&mut body, 0);
        InstructionSink::new(&mut body).end();
        // With no tags there are no exceptions, and a `throw_ref` would make wasmtime set up a heap.
        if !payloads.is_empty() {
            let mut out = InstructionSink::new(&mut body);
            for payload in payloads.iter().rev() {
                out.block(BlockType::FunctionType(module.add_type(&[], payload)));
            }
            let catches = (0..payloads.len() as u32).map(|tag| Catch::One { tag, label: tag });
            out.try_table(BlockType::Empty, catches)
                .local_get(0)
                .throw_ref()
                .end()
                .unreachable();
        }
        let mut next_local = 1;
        for (tag, payload) in (0..).zip(payloads) {
            let locals = next_local..next_local + payload.len() as u32;
            next_local = locals.end;
            let mut out = InstructionSink::new(&mut body);
            out.end();
            locals
                .clone()
                .rev()
                .for_each(|local| _ = out.local_set(local));
            out.i64_const(tag + 1);
            locals
                .zip(payload)
                .for_each(|(local, &ty)| self.split(&mut body, local, ty));
            return_padded(&mut body, 1 + self.count_all(payload));
        }
        InstructionSink::new(&mut body).unreachable().end();
        body
    }

    fn join_exception(&self, payloads: &[Vec<ValType>]) -> Vec<u8> {
        let mut body = Function::new([]).into_raw_body();
        for (tag, payload) in (0u32..).zip(payloads) {
            (InstructionSink::new(&mut body)
                .local_get(0)
                .i64_const(i64::from(tag) + 1)
                .i64_eq())
            .if_(BlockType::Empty)
            .try_table(BlockType::Empty, [Catch::AllRef { label: 1 }]);
            let mut next = 1;
            for &ty in payload {
                self.join(&mut body, ty, |out, word| _ = out.local_get(next + word));
                next += self.count(ty);
            }
            InstructionSink::new(&mut body).throw(tag).end().end();
        }
        push_zero(&mut body, ValType::EXNREF);
        InstructionSink::new(&mut body).end();
        body
    }
}

pub fn push_zero(out: &mut Vec<u8>, ty: ValType) {
    Const::zero(ty).instruction().encode(out);
}
