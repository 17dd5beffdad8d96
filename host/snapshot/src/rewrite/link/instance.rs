//! Adds one instance of a core module to the merged module.

use std::convert::Infallible;

use rayon::prelude::*;
use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder};
use wasm_encoder::{Instruction, RefType, ValType};
use wasmparser::{
    ConstExpr, Data, DataKind, Element, ElementItems, ElementKind, FunctionBody, KnownCustom, Name,
    NameSectionReader, Operator, Parser, Payload, TypeRef,
};
use wasmtime_environ::component::CoreDef;

use super::{Merger, code::Writer};
use crate::Refusal;
use crate::limits::MAX_TABLE_ELEMENTS;
use crate::rewrite::module::{Const, Global, Mode, Segment, add};

/// From each index of the instance's module to the same thing's index in the merged one.
#[derive(Default)]
pub struct Spaces {
    pub types: Vec<u32>,
    pub functions: Vec<u32>,
    pub tables: Vec<u32>,
    pub memories: Vec<u32>,
    pub globals: Vec<u32>,
    pub tags: Vec<u32>,
    pub elements: Vec<u32>,
    pub data: Vec<u32>,
}

macro_rules! renumber {
    ($($method:ident $space:ident),*) => {$(
        fn $method(&mut self, index: u32) -> Result<u32, reencode::Error> {
            Ok(self.$space[index as usize])
        }
    )*};
}

// The code has been validated, so every index is in range.
impl Reencode for &Spaces {
    type Error = Infallible;

    renumber!(type_index types, function_index functions, table_index tables, memory_index memories,
        global_index globals, tag_index tags, element_index elements, data_index data);
}

/// How many tables and memories there were at the latest start function.
#[derive(Default)]
pub struct Started {
    tables: u32,
    memories: u32,
}

impl Merger<'_> {
    pub(super) fn instantiate(&mut self, wasm: &[u8], imports: &[CoreDef]) -> Result<(), Refusal> {
        let mut spaces = Spaces::default();
        let first_function = self.module.functions.len();
        let (mut bodies, mut start) = (Vec::new(), None);
        for payload in Parser::new(0).parse_all(wasm) {
            match payload? {
                Payload::ImportSection(section) => {
                    for (import, def) in section.into_imports().zip(imports) {
                        let space = match import?.ty {
                            TypeRef::Func(_) | TypeRef::FuncExact(_) => &mut spaces.functions,
                            TypeRef::Table(_) => &mut spaces.tables,
                            TypeRef::Memory(_) => &mut spaces.memories,
                            TypeRef::Global(_) => &mut spaces.globals,
                            TypeRef::Tag(_) => &mut spaces.tags,
                        };
                        space.push(self.resolve(def)?);
                    }
                }
                Payload::StartSection { func, .. } => start = Some(spaces.functions[func as usize]),
                Payload::CodeSectionEntry(body) => bodies.push(body),
                Payload::CustomSection(section) => {
                    if let KnownCustom::Name(names) = section.as_known() {
                        self.name_functions(&spaces, first_function, names);
                    }
                }
                other => self.declare(&mut spaces, other)?,
            }
        }
        self.copy_code(&spaces, first_function, &bodies)?;
        if let Some(start) = start {
            self.init.push(Instruction::Call(start));
            self.started = Started {
                tables: self.module.tables.len() as u32,
                memories: self.module.memories.len() as u32,
            };
        }
        self.instances.push(spaces);
        Ok(())
    }

    fn declare(&mut self, spaces: &mut Spaces, payload: Payload<'_>) -> Result<(), Refusal> {
        match payload {
            Payload::TypeSection(section) => {
                for ty in section.into_iter_err_on_gc_types() {
                    let ty = RoundtripReencoder.func_type(ty?)?;
                    spaces
                        .types
                        .push(self.module.add_type(ty.params(), ty.results()));
                }
            }
            Payload::FunctionSection(section) => {
                for ty in section {
                    let ty = spaces.types[ty? as usize];
                    spaces
                        .functions
                        .push(self.module.add_function(ty, Vec::new()));
                }
            }
            Payload::TableSection(section) => {
                for table in section {
                    let ty = RoundtripReencoder.table_type(table?.ty)?;
                    Refusal::at_most(
                        ty.minimum as usize,
                        MAX_TABLE_ELEMENTS,
                        "elements in a table",
                    )?;
                    spaces.tables.push(add(&mut self.module.tables, ty));
                }
            }
            Payload::MemorySection(section) => {
                for memory in section {
                    let ty = RoundtripReencoder.memory_type(memory?)?;
                    spaces.memories.push(add(&mut self.module.memories, ty));
                }
            }
            Payload::TagSection(section) => {
                for tag in section {
                    let ty = spaces.types[tag?.func_type_idx as usize];
                    spaces.tags.push(add(&mut self.module.tags, ty));
                }
            }
            Payload::GlobalSection(section) => {
                for global in section {
                    let global = global?;
                    let global = Global {
                        ty: RoundtripReencoder.global_type(global.ty)?,
                        initial: self.evaluate(spaces, &global.init_expr)?,
                    };
                    spaces.globals.push(add(&mut self.module.globals, global));
                }
            }
            Payload::ElementSection(section) => {
                for element in section {
                    spaces.elements.push(self.add_element(spaces, element?)?);
                }
            }
            Payload::DataSection(section) => {
                for data in section {
                    spaces.data.push(self.add_data(spaces, data?)?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_element(&mut self, spaces: &Spaces, element: Element<'_>) -> Result<u32, Refusal> {
        let contents: (RefType, Vec<Const>) = match element.items {
            ElementItems::Functions(functions) => {
                let item = |index: u32| Const::Function(spaces.functions[index as usize]);
                let items = functions.into_iter().map(|index| index.map(item));
                (RefType::FUNCREF, items.collect::<Result<_, _>>()?)
            }
            ElementItems::Expressions(ty, expressions) => {
                let items = expressions
                    .into_iter()
                    .map(|item| self.evaluate(spaces, &item?));
                (
                    RoundtripReencoder.ref_type(ty)?,
                    items.collect::<Result<_, _>>()?,
                )
            }
        };
        let elem_index = self.module.elements.len() as u32;
        let mode = match element.kind {
            ElementKind::Passive => self.passive(),
            ElementKind::Declared => Mode::Declared,
            ElementKind::Active {
                table_index,
                offset_expr,
            } => {
                let table = spaces.tables[table_index.unwrap_or(0) as usize];
                let placement = Placement {
                    target: table,
                    offset: self.evaluate_offset(spaces, &offset_expr)?,
                    length: contents.1.len(),
                    room: self.module.tables[table as usize].minimum,
                };
                let copy = Instruction::TableInit { elem_index, table };
                self.active(placement, [copy, Instruction::ElemDrop(elem_index)])?
            }
        };
        Ok(add(&mut self.module.elements, Segment { contents, mode }))
    }

    fn add_data(&mut self, spaces: &Spaces, data: Data<'_>) -> Result<u32, Refusal> {
        let data_index = self.module.data.len() as u32;
        let mode = match data.kind {
            DataKind::Passive => self.passive(),
            DataKind::Active {
                memory_index,
                offset_expr,
            } => {
                let mem = spaces.memories[memory_index as usize];
                let placement = Placement {
                    target: mem,
                    offset: self.evaluate_offset(spaces, &offset_expr)?,
                    length: data.data.len(),
                    room: self.module.memories[mem as usize].minimum << 16,
                };
                let copy = Instruction::MemoryInit { mem, data_index };
                self.active(placement, [copy, Instruction::DataDrop(data_index)])?
            }
        };
        let contents = data.data.to_vec();
        Ok(add(&mut self.module.data, Segment { contents, mode }))
    }

    fn passive(&mut self) -> Mode {
        let dropped = self.module.add_mutable_global(ValType::I32, Const::I32(0));
        Mode::Passive { dropped }
    }

    /// A segment joins the initial image, unless a start function that runs before it
    /// could see its target. Then it is copied in its turn.
    fn active(&mut self, at: Placement, copy: [Instruction<'static>; 2]) -> Result<Mode, Refusal> {
        let Placement { target, offset, .. } = at;
        let seen_by_a_start = match copy[0] {
            Instruction::TableInit { .. } => target < self.started.tables,
            _ => target < self.started.memories,
        };
        if seen_by_a_start {
            let operands = [offset, 0, at.length as u32];
            self.init
                .extend(operands.map(|value| Instruction::I32Const(value.cast_signed())));
            self.init.extend(copy);
            return Ok(self.passive());
        }
        if u64::from(offset) + at.length as u64 > at.room {
            return Err(Refusal::Invalid(
                "a segment lies outside its memory or table".into(),
            ));
        }
        Ok(Mode::Active { target, offset })
    }

    fn evaluate_offset(&self, spaces: &Spaces, expression: &ConstExpr<'_>) -> Result<u32, Refusal> {
        match self.evaluate(spaces, expression)? {
            Const::I32(offset) => Ok(offset.cast_unsigned()),
            other => unreachable!("validation allows no offset such as {other:?}"),
        }
    }

    /// Constant expressions read only immutable globals, so each has one value.
    fn evaluate(&self, spaces: &Spaces, expression: &ConstExpr<'_>) -> Result<Const, Refusal> {
        use Const::{I32, I64};
        let mut stack = Vec::new();
        for operator in expression.get_operators_reader() {
            let value = match operator? {
                Operator::End => break,
                Operator::I32Const { value } => I32(value),
                Operator::I64Const { value } => I64(value),
                Operator::F32Const { value } => Const::F32(value.bits()),
                Operator::F64Const { value } => Const::F64(value.bits()),
                Operator::V128Const { value } => Const::V128(value.i128()),
                Operator::RefNull { hty } => Const::Null(RoundtripReencoder.heap_type(hty)?),
                Operator::RefFunc { function_index } => {
                    Const::Function(spaces.functions[function_index as usize])
                }
                Operator::GlobalGet { global_index } => {
                    self.module.globals[spaces.globals[global_index as usize] as usize].initial
                }
                operator => match (operator, stack.pop(), stack.pop()) {
                    (Operator::I32Add, Some(I32(b)), Some(I32(a))) => I32(a.wrapping_add(b)),
                    (Operator::I32Sub, Some(I32(b)), Some(I32(a))) => I32(a.wrapping_sub(b)),
                    (Operator::I32Mul, Some(I32(b)), Some(I32(a))) => I32(a.wrapping_mul(b)),
                    (Operator::I64Add, Some(I64(b)), Some(I64(a))) => I64(a.wrapping_add(b)),
                    (Operator::I64Sub, Some(I64(b)), Some(I64(a))) => I64(a.wrapping_sub(b)),
                    (Operator::I64Mul, Some(I64(b)), Some(I64(a))) => I64(a.wrapping_mul(b)),
                    (other, ..) => return Err(Refusal::Unsupported(format!("constant {other:?}"))),
                },
            };
            stack.push(value);
        }
        Ok(stack
            .pop()
            .expect("a valid constant expression has a value"))
    }

    fn copy_code(
        &mut self,
        spaces: &Spaces,
        first_function: usize,
        bodies: &[FunctionBody<'_>],
    ) -> Result<(), Refusal> {
        let copy = |body: &FunctionBody<'_>| {
            let mut renumber = spaces;
            let locals = renumber.new_function_with_parsed_locals(body)?;
            let mut writer = Writer::new(&self.module, locals);
            let mut operators = body.get_operators_reader()?;
            while !operators.eof() {
                writer.push(&renumber.parse_instruction(&mut operators)?);
            }
            Ok(writer.finish())
        };
        let copies = bodies
            .par_iter()
            .map(copy)
            .collect::<Result<Vec<_>, Refusal>>()?;
        for (function, copy) in self.module.functions[first_function..]
            .iter_mut()
            .zip(copies)
        {
            (function.body, function.uses) = copy;
        }
        Ok(())
    }

    /// Names are for stack traces alone, so a damaged name section is passed over.
    fn name_functions(&mut self, spaces: &Spaces, first: usize, names: NameSectionReader<'_>) {
        for section in names.map_while(Result::ok) {
            let Name::Function(names) = section else {
                continue;
            };
            for naming in names.into_iter().map_while(Result::ok) {
                match spaces.functions.get(naming.index as usize) {
                    Some(&index) if index as usize >= first => {
                        self.module.functions[index as usize].name = Some(naming.name.to_owned());
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Where an active segment goes.
struct Placement {
    target: u32,
    offset: u32,
    length: usize,
    room: u64,
}
