//! Which functions can run, which of them may park, and what state they can change.
//!
//! A function may park if it can call one that may. An indirect call can reach
//! the functions of its signature in its table; or, if code changes that table,
//! every function of its signature that a reference can name.

use std::collections::{BTreeSet, HashMap, HashSet};

use wasm_encoder::{AbstractHeapType, BlockType, HeapType, RefType, ValType};

use super::module::{Callee, Const, Mode, Module, Segment, Uses};
use crate::Refusal;

pub struct Reach {
    live: Vec<bool>,
    /// The functions that a reference can name.
    pub referenced: BTreeSet<u32>,
    set_globals: BTreeSet<u32>,
    changed_tables: BTreeSet<u32>,
    /// By table and position, for the tables that never change.
    fixed_entries: HashMap<(u32, u32), u32>,
    parking: HashSet<Target>,
}

/// A set of functions that one call can reach.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Function(u32),
    InTable { table: u32, ty: u32 },
    Referenced { ty: u32 },
}

impl Reach {
    pub fn of(module: &Module) -> Self {
        let mut reach = Self {
            live: vec![false; module.functions.len()],
            referenced: BTreeSet::new(),
            set_globals: BTreeSet::new(),
            changed_tables: BTreeSet::new(),
            fixed_entries: HashMap::new(),
            parking: HashSet::new(),
        };
        reach.find_live(module);
        reach.find_fixed_entries(module);
        reach.find_parking(module);
        reach
    }

    pub fn may_park(&self, callee: Callee) -> bool {
        self.parking.contains(&self.target(callee))
    }

    fn target(&self, callee: Callee) -> Target {
        match callee {
            Callee::Direct(function) => Target::Function(function),
            Callee::Indirect { table, ty, .. } if self.changed_tables.contains(&table) => {
                Target::Referenced { ty }
            }
            Callee::Indirect {
                table,
                ty,
                position,
            } => position
                .and_then(|position| self.fixed_entries.get(&(table, position)))
                .map_or(Target::InTable { table, ty }, |&f| Target::Function(f)),
        }
    }

    fn find_live(&mut self, module: &Module) {
        let in_segments = (module.elements.iter())
            .filter(|segment| !matches!(segment.mode, Mode::Declared))
            .flat_map(|segment| &segment.contents.1);
        let in_globals = module.globals.iter().map(|global| &global.initial);
        self.referenced = in_segments
            .chain(in_globals)
            .filter_map(|c| c.function())
            .collect();

        let layout = &module.layout;
        let edge = layout
            .imports
            .iter()
            .map(|import| &import.function)
            .chain(&layout.exports);
        let mut pending: Vec<u32> = (edge.flat_map(|f| [Some(f.index), f.realloc]).flatten())
            .chain(layout.init)
            .chain(self.referenced.iter().copied())
            .collect();
        while let Some(function) = pending.pop() {
            if std::mem::replace(&mut self.live[function as usize], true) {
                continue;
            }
            let uses = &module.functions[function as usize].uses;
            pending.extend(uses.calls.iter().filter_map(|callee| match callee {
                Callee::Direct(function) => Some(function),
                Callee::Indirect { .. } => None,
            }));
            pending.extend(&uses.references);
            self.referenced.extend(&uses.references);
            self.set_globals.extend(&uses.set_globals);
            self.changed_tables.extend(&uses.changed_tables);
        }
    }

    fn find_fixed_entries(&mut self, module: &Module) {
        for segment in &module.elements {
            if let Mode::Active { target, offset } = segment.mode
                && !self.changed_tables.contains(&target)
            {
                for (position, item) in (offset..).zip(&segment.contents.1) {
                    match item.function() {
                        Some(function) => self.fixed_entries.insert((target, position), function),
                        None => self.fixed_entries.remove(&(target, position)),
                    };
                }
            }
        }
    }

    fn find_parking(&mut self, module: &Module) {
        let type_of = |function: u32| module.functions[function as usize].ty;
        // If the key may park, so may each of its values.
        let mut implies: HashMap<Target, Vec<Target>> = HashMap::new();
        let mut imply = |cause, effect| implies.entry(cause).or_default().push(effect);
        for (caller, function) in (0..).zip(&module.functions) {
            if self.live[caller as usize] {
                for &callee in &function.uses.calls {
                    imply(self.target(callee), Target::Function(caller));
                }
            }
        }
        for (&(table, _), &function) in &self.fixed_entries {
            let ty = type_of(function);
            imply(Target::Function(function), Target::InTable { table, ty });
        }
        for &function in &self.referenced {
            let ty = type_of(function);
            imply(Target::Function(function), Target::Referenced { ty });
        }
        let imports = module
            .layout
            .imports
            .iter()
            .filter(|import| import.may_park);
        let mut pending: Vec<_> = imports
            .map(|i| Target::Function(i.function.index))
            .collect();
        while let Some(target) = pending.pop() {
            if self.parking.insert(target) {
                pending.extend(implies.remove(&target).unwrap_or_default());
            }
        }
    }

    /// Empties the functions that cannot run, fixes the globals that cannot change,
    /// and lists in the layout what is left to save.
    pub fn trim(&self, module: &mut Module) -> Result<(), Refusal> {
        let mut unreachable = wasm_encoder::Function::new([]);
        unreachable.instructions().unreachable().end();
        let unreachable = unreachable.into_raw_body();
        let imported = module.imported_functions();
        for (function, &live) in module.functions.iter_mut().zip(&self.live).skip(imported) {
            if !live {
                function.body.clone_from(&unreachable);
                function.uses = Uses::default();
                function.name = None;
            }
        }
        for (index, global) in (0..).zip(&mut module.globals) {
            global.ty.mutable = self.set_globals.contains(&index);
        }
        let globals = self
            .set_globals
            .iter()
            .map(|&i| module.globals[i as usize].ty.val_type);
        let tables = self
            .changed_tables
            .iter()
            .map(|&i| module.tables[i as usize].element_type);
        if globals.chain(tables.map(ValType::Ref)).any(is_exception) {
            return Err(Refusal::unsupported(
                "an exception reference in a global or table",
            ));
        }
        module.layout.mutable_globals = self.set_globals.iter().copied().collect();
        module.layout.mutable_tables = self.changed_tables.iter().copied().collect();
        // An export declares its function for `ref.func`, and exports are gone.
        let declared = self
            .referenced
            .iter()
            .map(|&function| Const::Function(function));
        module.elements.push(Segment {
            contents: (RefType::FUNCREF, declared.collect()),
            mode: Mode::Declared,
        });
        self.add_redrop(module);
        Ok(())
    }

    fn add_redrop(&self, module: &mut Module) {
        use wasm_encoder::Instruction::{DataDrop, ElemDrop};
        let elements = (0..)
            .zip(&module.elements)
            .map(|(i, s)| (s.mode, ElemDrop(i)));
        let data = (0..).zip(&module.data).map(|(i, s)| (s.mode, DataDrop(i)));
        let (mut body, mut needed) = (wasm_encoder::Function::new([]), false);
        for (mode, drop) in elements.chain(data) {
            if let Mode::Passive { dropped } = mode
                && self.set_globals.contains(&dropped)
            {
                body.instructions()
                    .global_get(dropped)
                    .if_(BlockType::Empty);
                body.instruction(&drop).instructions().end();
                needed = true;
            }
        }
        if needed {
            body.instructions().end();
            let ty = module.add_type(&[], &[]);
            module.layout.redrop = Some(module.add_function(ty, body.into_raw_body()));
        }
    }
}

pub fn is_exception(ty: ValType) -> bool {
    let heap_type = HeapType::Abstract {
        shared: false,
        ty: AbstractHeapType::Exn,
    };
    matches!(ty, ValType::Ref(reference) if reference.heap_type == heap_type)
}
