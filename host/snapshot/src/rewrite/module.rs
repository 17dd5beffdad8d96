//! The merged module while it is being worked on, and its encoding.

use std::collections::HashMap;

use wasm_encoder::{
    BranchHint, BranchHints, CodeSection, ConstExpr, CustomSection, DataCountSection, DataSection,
    ElementSection, Elements, EntityType, ExportKind, ExportSection, FuncType, FunctionSection,
    GlobalSection, GlobalType, HeapType, ImportSection, MemorySection, MemoryType, NameMap,
    NameSection, RefType, TableSection, TableType, TagKind, TagSection, TagType, TypeSection,
    ValType,
};

use crate::layout::{self, Builtin, Item, Layout};

#[derive(Default)]
pub struct Module {
    pub types: Vec<FuncType>,
    type_indices: HashMap<FuncType, u32>,
    /// The builtins, then the host's functions, then those with a body.
    pub functions: Vec<Function>,
    pub tables: Vec<TableType>,
    pub memories: Vec<MemoryType>,
    pub globals: Vec<Global>,
    pub tags: Vec<u32>,
    pub elements: Vec<Segment<(RefType, Vec<Const>)>>,
    pub data: Vec<Segment<Vec<u8>>>,
    pub layout: Layout,
}

#[derive(Default)]
pub struct Function {
    pub ty: u32,
    pub name: Option<String>,
    /// Locals and code. Empty for an import.
    pub body: Vec<u8>,
    pub uses: Uses,
    /// Offsets in the body of branches that only a park or a resume takes.
    pub cold_branches: Vec<u32>,
}

/// What a function's code refers to.
#[derive(Default)]
pub struct Uses {
    pub calls: Vec<Callee>,
    pub references: Vec<u32>,
    pub set_globals: Vec<u32>,
    pub changed_tables: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    Direct(u32),
    Indirect {
        table: u32,
        ty: u32,
        /// Known when a constant comes just before the call.
        position: Option<u32>,
    },
}

pub struct Global {
    pub ty: GlobalType,
    pub initial: Const,
}

pub struct Segment<T> {
    pub contents: T,
    pub mode: Mode,
}

#[derive(Clone, Copy)]
pub enum Mode {
    /// Copied to a table or memory before any code runs.
    Active {
        target: u32,
        offset: u32,
    },
    /// The global is set once the segment is dropped.
    Passive {
        dropped: u32,
    },
    Declared,
}

/// A constant expression, evaluated.
#[derive(Debug, Clone, Copy)]
pub enum Const {
    I32(i32),
    I64(i64),
    F32(u32),
    F64(u64),
    V128(i128),
    Null(HeapType),
    Function(u32),
}

impl Const {
    pub fn zero(ty: ValType) -> Self {
        match ty {
            ValType::I32 => Self::I32(0),
            ValType::I64 => Self::I64(0),
            ValType::F32 => Self::F32(0),
            ValType::F64 => Self::F64(0),
            ValType::V128 => Self::V128(0),
            ValType::Ref(reference) => Self::Null(reference.heap_type),
        }
    }

    pub fn function(self) -> Option<u32> {
        match self {
            Self::Function(index) => Some(index),
            _ => None,
        }
    }

    pub fn instruction(self) -> wasm_encoder::Instruction<'static> {
        use wasm_encoder::{Ieee32, Ieee64, Instruction};
        match self {
            Self::I32(value) => Instruction::I32Const(value),
            Self::I64(value) => Instruction::I64Const(value),
            Self::F32(bits) => Instruction::F32Const(Ieee32::new(bits)),
            Self::F64(bits) => Instruction::F64Const(Ieee64::new(bits)),
            Self::V128(value) => Instruction::V128Const(value),
            Self::Null(heap) => Instruction::RefNull(heap),
            Self::Function(index) => Instruction::RefFunc(index),
        }
    }

    fn expression(self) -> ConstExpr {
        ConstExpr::extended([self.instruction()])
    }
}

/// Pushes, and gives the new item's index.
pub fn add<T>(items: &mut Vec<T>, item: T) -> u32 {
    items.push(item);
    items.len() as u32 - 1
}

impl Module {
    /// Equal signatures get one index, so that indirect calls can be matched by it.
    pub fn add_type(&mut self, params: &[ValType], results: &[ValType]) -> u32 {
        let ty = FuncType::new(params.iter().copied(), results.iter().copied());
        *(self.type_indices.entry(ty.clone())).or_insert_with(|| add(&mut self.types, ty))
    }

    pub fn find_type(&self, params: &[ValType], results: &[ValType]) -> Option<u32> {
        let ty = FuncType::new(params.iter().copied(), results.iter().copied());
        self.type_indices.get(&ty).copied()
    }

    pub fn type_of(&self, function: u32) -> &FuncType {
        &self.types[self.functions[function as usize].ty as usize]
    }

    pub fn add_function(&mut self, ty: u32, body: Vec<u8>) -> u32 {
        let function = Function {
            ty,
            body,
            ..Function::default()
        };
        add(&mut self.functions, function)
    }

    pub fn add_mutable_global(&mut self, val_type: ValType, initial: Const) -> u32 {
        let ty = GlobalType {
            val_type,
            mutable: true,
            shared: false,
        };
        add(&mut self.globals, Global { ty, initial })
    }

    pub fn imported_functions(&self) -> usize {
        Builtin::ALL.len() + self.layout.imports.len()
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = wasm_encoder::Module::new();
        self.encode_declarations(&mut out);
        let mut exports = ExportSection::new();
        for item in self.layout.items() {
            let (kind, index) = match item {
                Item::Function(index) => (ExportKind::Func, index),
                Item::Global(index) => (ExportKind::Global, index),
                Item::Table(index) => (ExportKind::Table, index),
                Item::Memory(index) => (ExportKind::Memory, index),
            };
            exports.export(&item.export_name(), kind, index);
        }
        out.section(&exports);
        self.encode_contents(&mut out);
        let mut names = NameMap::new();
        for (index, function) in (0..).zip(&self.functions) {
            if let Some(name) = &function.name {
                names.append(index, name);
            }
        }
        let mut section = NameSection::new();
        section.functions(&names);
        out.section(&section).section(&CustomSection {
            name: layout::SECTION.into(),
            data: self.layout.encode().into(),
        });
        out.finish()
    }

    /// Enough of the module to validate its code.
    pub fn encode_without_exports(&self) -> Vec<u8> {
        let mut out = wasm_encoder::Module::new();
        self.encode_declarations(&mut out);
        self.encode_contents(&mut out);
        out.finish()
    }

    fn encode_declarations(&self, out: &mut wasm_encoder::Module) {
        let mut types = TypeSection::new();
        for ty in &self.types {
            types.ty().func_type(ty);
        }
        let builtins = Builtin::ALL.map(|builtin| (layout::BUILTIN_MODULE, builtin.name()));
        let hosts = (0..self.layout.imports.len()).map(|i| (layout::HOST_MODULE, i.to_string()));
        let mut imports = ImportSection::new();
        for ((module, name), function) in builtins.into_iter().chain(hosts).zip(&self.functions) {
            imports.import(module, &name, EntityType::Function(function.ty));
        }
        let mut functions = FunctionSection::new();
        for function in &self.functions[self.imported_functions()..] {
            functions.function(function.ty);
        }
        let mut tables = TableSection::new();
        for &table in &self.tables {
            tables.table(table);
        }
        let mut memories = MemorySection::new();
        for &memory in &self.memories {
            memories.memory(memory);
        }
        let mut tags = TagSection::new();
        for &func_type_idx in &self.tags {
            let kind = TagKind::Exception;
            tags.tag(TagType {
                kind,
                func_type_idx,
            });
        }
        let mut globals = GlobalSection::new();
        for global in &self.globals {
            globals.global(global.ty, &global.initial.expression());
        }
        (out.section(&types).section(&imports).section(&functions))
            .section(&tables)
            .section(&memories)
            .section(&tags)
            .section(&globals);
    }

    fn encode_contents(&self, out: &mut wasm_encoder::Module) {
        let at = |offset: u32| ConstExpr::i32_const(offset.cast_signed());
        let mut elements = ElementSection::new();
        for segment in &self.elements {
            let (ty, items) = &segment.contents;
            // wasmtime fills a table lazily, and so for free, only from a list of functions.
            let items = match items.iter().map(|item| item.function()).collect() {
                Some(functions) if *ty == RefType::FUNCREF => Elements::Functions(functions),
                _ => Elements::Expressions(*ty, items.iter().map(|i| i.expression()).collect()),
            };
            match segment.mode {
                Mode::Active { target, offset } => {
                    elements.active(Some(target), &at(offset), items)
                }
                Mode::Passive { .. } => elements.passive(items),
                Mode::Declared => elements.declared(items),
            };
        }
        let (mut hints, mut code) = (BranchHints::new(), CodeSection::new());
        for (index, function) in (0..).zip(&self.functions).skip(self.imported_functions()) {
            code.raw(&function.body);
            if !function.cold_branches.is_empty() {
                let not_taken = |&branch_func_offset| BranchHint {
                    branch_func_offset,
                    branch_hint_value: 0,
                };
                hints.function_hints(index, function.cold_branches.iter().map(not_taken));
            }
        }
        let mut data = DataSection::new();
        for segment in &self.data {
            let bytes = segment.contents.iter().copied();
            match segment.mode {
                Mode::Active { target, offset } => data.active(target, &at(offset), bytes),
                _ => data.passive(bytes),
            };
        }
        (out.section(&elements))
            .section(&DataCountSection { count: data.len() })
            .section(&hints)
            .section(&code)
            .section(&data);
    }
}
