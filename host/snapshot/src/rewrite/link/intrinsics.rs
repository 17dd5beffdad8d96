//! What the component model gives core code besides imports: handles, and calls between components.

use wasm_encoder::{BlockType, Instruction, ValType};
use wasmtime_environ::component::{
    FixedEncoding, Trampoline, Transcode, TypeResourceTable, TypeResourceTableIndex,
};

use super::Merger;
use crate::Refusal;
use crate::layout::{Builtin, HandleTable};

impl Merger<'_> {
    pub(super) fn declare_builtins(&mut self) {
        use ValType::{I32, I64};
        for builtin in Builtin::ALL {
            let (params, results): (&[ValType], &[ValType]) = match builtin {
                Builtin::SaveFrame => (&[I32; 2], &[]),
                Builtin::ReferenceId => (&[ValType::FUNCREF], &[I64]),
                Builtin::HandleNew | Builtin::HandleRep => (&[I32; 2], &[I32]),
                Builtin::HandleDrop => (&[I32; 2], &[I64]),
                Builtin::TransferOwn | Builtin::TransferBorrow => (&[I32; 3], &[I32]),
                Builtin::EnterCall | Builtin::CheckUtf8 => (&[I32; 3], &[]),
                Builtin::ExitCall => (&[], &[]),
                Builtin::Trap => (&[I32], &[]),
            };
            let ty = self.module.add_type(params, results);
            self.module.add_function(ty, Vec::new());
        }
    }

    /// Gives every trampoline its function. Bodies come later, once destructors are known.
    pub(super) fn declare_intrinsics(&mut self) -> Result<(), Refusal> {
        let mut imports = Builtin::ALL.len() as u32..;
        for (index, trampoline) in &self.component.trampolines {
            let function = match trampoline {
                Trampoline::LowerImport { .. } => imports.next().expect("the range has no end"),
                Trampoline::ResourceTransferOwn => Builtin::TransferOwn as u32,
                Trampoline::ResourceTransferBorrow => Builtin::TransferBorrow as u32,
                Trampoline::EnterSyncCall => Builtin::EnterCall as u32,
                Trampoline::ExitSyncCall => Builtin::ExitCall as u32,
                Trampoline::Trap => Builtin::Trap as u32,
                Trampoline::ResourceNew { .. }
                | Trampoline::ResourceRep { .. }
                | Trampoline::ResourceDrop { .. }
                | Trampoline::Transcoder {
                    op: Transcode::Copy(FixedEncoding::Utf8),
                    ..
                } => {
                    let ty = self.trampoline_type(index);
                    self.module.add_function(ty, Vec::new())
                }
                Trampoline::Transcoder { .. } => return Err(not_utf8()),
                other => return Err(Refusal::Unsupported(other.symbol_name())),
            };
            self.trampolines.push(function);
        }
        Ok(())
    }

    pub(super) fn define_intrinsics(&mut self, handle_tables: u32) {
        use Instruction::{Call, I32Const, LocalGet};
        let tables = (0..handle_tables)
            .map(|index| self.handle_table(TypeResourceTableIndex::from_u32(index)));
        self.module.layout.handle_tables = tables.collect();

        let on_handle = |builtin: Builtin, table: &TypeResourceTableIndex| {
            let table = I32Const(table.as_u32().cast_signed());
            vec![LocalGet(0), table, Call(builtin as u32)]
        };
        for (index, trampoline) in &self.component.trampolines {
            let body = match trampoline {
                Trampoline::ResourceNew { ty, .. } => on_handle(Builtin::HandleNew, ty),
                Trampoline::ResourceRep { ty, .. } => on_handle(Builtin::HandleRep, ty),
                Trampoline::ResourceDrop { ty, .. } => {
                    let guest_type = self.handle_table(*ty).guest_type;
                    let destructor = guest_type.and_then(|ty| self.destructors[ty as usize]);
                    [on_handle(Builtin::HandleDrop, ty), destroy(destructor)].concat()
                }
                Trampoline::Transcoder { from, to, .. } => {
                    let src_mem = self.memories[from.as_u32() as usize];
                    let dst_mem = self.memories[to.as_u32() as usize];
                    let (source, length, destination) = (LocalGet(0), LocalGet(1), LocalGet(2));
                    vec![
                        I32Const(src_mem.cast_signed()),
                        source.clone(),
                        length.clone(),
                        Call(Builtin::CheckUtf8 as u32),
                        destination,
                        source,
                        length,
                        Instruction::MemoryCopy { src_mem, dst_mem },
                    ]
                }
                _ => continue,
            };
            self.define(
                self.trampolines[index.as_u32() as usize],
                &[ValType::I64],
                body,
            );
        }
    }

    fn handle_table(&self, index: TypeResourceTableIndex) -> HandleTable {
        let TypeResourceTable::Concrete { ty, instance } = self.types[index] else {
            return HandleTable::default();
        };
        let component = &self.component.component;
        let defined = component.defined_resource_index(ty);
        HandleTable {
            owner: instance.as_u32(),
            guest_type: defined.map(|ty| ty.as_u32()),
            defined_by_owner: defined
                .is_some_and(|ty| component.defined_resource_instances[ty] == instance),
        }
    }
}

/// Takes the dropped resource's representation, which is negative if it was only borrowed.
fn destroy(destructor: Option<u32>) -> Vec<Instruction<'static>> {
    use Instruction::{Call, Drop, End, I32WrapI64, I64Const, I64GeS, If, LocalGet, LocalTee};
    let Some(destructor) = destructor else {
        return vec![Drop];
    };
    vec![
        LocalTee(1),
        I64Const(0),
        I64GeS,
        If(BlockType::Empty),
        LocalGet(1),
        I32WrapI64,
        Call(destructor),
        End,
    ]
}

pub(super) fn not_utf8() -> Refusal {
    Refusal::unsupported("a string encoding other than UTF-8")
}
