//! Writes a function's code into the merged module, noting what it refers to.

use wasm_encoder::Instruction;

use crate::rewrite::module::{Callee, Mode, Module, Uses};

pub struct Writer<'a> {
    module: &'a Module,
    function: wasm_encoder::Function,
    uses: Uses,
    last_constant: Option<u32>,
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module, function: wasm_encoder::Function) -> Self {
        Self {
            module,
            function,
            uses: Uses::default(),
            last_constant: None,
        }
    }

    pub fn push(&mut self, instruction: &Instruction<'_>) {
        self.function.instruction(instruction);
        let position = self.last_constant.take();
        match *instruction {
            Instruction::I32Const(value) => self.last_constant = Some(value.cast_unsigned()),
            Instruction::Call(function) | Instruction::ReturnCall(function) => {
                self.uses.calls.push(Callee::Direct(function));
            }
            Instruction::CallIndirect {
                type_index: ty,
                table_index: table,
            }
            | Instruction::ReturnCallIndirect {
                type_index: ty,
                table_index: table,
            } => self.uses.calls.push(Callee::Indirect {
                table,
                ty,
                position,
            }),
            Instruction::RefFunc(function) => self.uses.references.push(function),
            Instruction::GlobalSet(global) => self.uses.set_globals.push(global),
            Instruction::TableSet(table)
            | Instruction::TableGrow(table)
            | Instruction::TableFill(table)
            | Instruction::TableInit { table, .. }
            | Instruction::TableCopy {
                dst_table: table, ..
            } => self.uses.changed_tables.push(table),
            Instruction::DataDrop(index) => self.dropped(self.module.data[index as usize].mode),
            Instruction::ElemDrop(index) => self.dropped(self.module.elements[index as usize].mode),
            _ => {}
        }
    }

    /// wasmtime cannot be asked whether a segment was dropped, so a global remembers.
    fn dropped(&mut self, mode: Mode) {
        if let Mode::Passive { dropped } = mode {
            self.push(&Instruction::I32Const(1));
            self.push(&Instruction::GlobalSet(dropped));
        }
    }

    pub fn finish(mut self) -> (Vec<u8>, Uses) {
        self.uses.calls.sort_unstable();
        self.uses.calls.dedup();
        (self.function.into_raw_body(), self.uses)
    }
}
