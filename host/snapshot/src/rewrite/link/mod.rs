//! Merges a component's core instances into one module.
//!
//! wasmtime's translator flattens nested components into a list of steps, and
//! writes the adapters between them as core modules. This carries those steps
//! out on declarations, where wasmtime would carry them out on live instances.

mod code;
mod edge;
mod instance;
mod intrinsics;

use rayon::prelude::*;
use wasm_encoder::{Instruction, ValType};
use wasmparser::{FuncValidatorAllocations, Validator};
use wasmtime_environ::component::{
    ComponentTranslation, ComponentTypes, ComponentTypesBuilder, CoreDef, CoreExport, ExportItem,
    GlobalInitializer, InstantiateModule, Translator,
};
use wasmtime_environ::{EntityIndex, ScopeVec, Tunables};

use self::instance::{Spaces, Started};
use super::features;
use super::module::{Const, Module};
use crate::limits::{MAX_MEMORIES, MAX_TABLES};
use crate::{Host, Linker, Refusal};

/// A module counts each time it is instantiated.
const MAX_INSTANTIATED_BYTES: usize = 256 << 20;

struct Merger<'b> {
    component: &'b ComponentTranslation,
    types: &'b ComponentTypes,
    module: Module,
    /// These are all in the order of the translator's own indices.
    instances: Vec<Spaces>,
    trampolines: Vec<u32>,
    may_leave_flags: Vec<u32>,
    memories: Vec<u32>,
    reallocs: Vec<u32>,
    destructors: Vec<Option<u32>>,
    /// Start functions, and the segments that must be copied after one of them.
    init: Vec<Instruction<'static>>,
    started: Started,
}

pub fn link<T: Host>(bytes: &[u8], linker: &Linker<T>) -> Result<Module, Refusal> {
    let mut tunables = Tunables::default_host();
    tunables.concurrency_support = false;
    let scope = ScopeVec::new();
    let mut validator = Validator::new_with_features(features::SUPPORTED);
    let mut types = ComponentTypesBuilder::new(&validator);
    let (component, mut modules) = Translator::new(&tunables, &mut validator, &mut types, &scope)
        .translate(bytes)
        .map_err(|error| Refusal::Invalid(error.root_cause().to_string()))?;
    let handle_tables = types.num_resource_tables() as u32;
    let (types, _) = types.finish(&component.component);

    let bodies = modules.values_mut().flat_map(|module| {
        let inputs = std::mem::take(&mut module.function_body_inputs);
        inputs.into_iter().map(|(_, input)| input)
    });
    bodies
        .collect::<Vec<_>>()
        .into_par_iter()
        .try_for_each(|input| {
            let mut validator = input
                .validator
                .into_validator(FuncValidatorAllocations::default());
            validator.validate(&input.body)
        })?;

    let mut merger = Merger {
        component: &component,
        types: &types,
        module: Module::default(),
        instances: Vec::new(),
        trampolines: Vec::new(),
        may_leave_flags: Vec::new(),
        memories: Vec::new(),
        reallocs: Vec::new(),
        destructors: Vec::new(),
        init: Vec::new(),
        started: Started::default(),
    };
    merger.check_interfaces(linker)?;
    merger.declare_imports(linker)?;
    merger.declare_intrinsics()?;
    for _ in 0..component.component.num_runtime_component_instances {
        let flag = merger
            .module
            .add_mutable_global(ValType::I32, Const::I32(1));
        merger.may_leave_flags.push(flag);
    }
    let mut instantiated_bytes = 0;
    for step in &component.component.initializers {
        match step {
            GlobalInitializer::InstantiateModule(InstantiateModule::Static(index, imports), _) => {
                let wasm = modules[*index].wasm;
                instantiated_bytes += wasm.len();
                Refusal::at_most(
                    instantiated_bytes,
                    MAX_INSTANTIATED_BYTES,
                    "bytes of instances",
                )?;
                merger.instantiate(wasm, imports)?;
            }
            other => merger.record(other)?,
        }
    }
    merger.define_intrinsics(handle_tables);
    merger.finish()
}

impl Merger<'_> {
    fn record(&mut self, step: &GlobalInitializer) -> Result<(), Refusal> {
        match step {
            GlobalInitializer::ExtractMemory(memory) => {
                self.memories.push(self.export(&memory.export)?);
            }
            GlobalInitializer::ExtractRealloc(realloc) => {
                self.reallocs.push(self.resolve(&realloc.def)?);
            }
            GlobalInitializer::Resource(resource) => {
                let destructor = resource.dtor.as_ref().map(|def| self.resolve(def));
                self.destructors.push(destructor.transpose()?);
            }
            // An instance makes one call, so nothing is left for a post-return to free.
            GlobalInitializer::LowerImport { .. } | GlobalInitializer::ExtractPostReturn(_) => {}
            _ => {
                return Err(Refusal::unsupported(
                    "an imported module or an async export",
                ));
            }
        }
        Ok(())
    }

    /// The index in the merged module of what a core instance imports.
    fn resolve(&self, def: &CoreDef) -> Result<u32, Refusal> {
        match def {
            CoreDef::Export(export) => self.export(export),
            CoreDef::Trampoline(index) => Ok(self.trampolines[index.as_u32() as usize]),
            CoreDef::InstanceFlags(index) => Ok(self.may_leave_flags[index.as_u32() as usize]),
            _ => Err(Refusal::unsupported("task state (WASI 0.3)")),
        }
    }

    fn export<I: Copy + Into<EntityIndex>>(&self, export: &CoreExport<I>) -> Result<u32, Refusal> {
        let ExportItem::Index(item) = export.item else {
            return Err(Refusal::unsupported("an imported module"));
        };
        let spaces = &self.instances[export.instance.as_u32() as usize];
        let (space, index) = match item.into() {
            EntityIndex::Function(index) => (&spaces.functions, index.as_u32()),
            EntityIndex::Table(index) => (&spaces.tables, index.as_u32()),
            EntityIndex::Memory(index) => (&spaces.memories, index.as_u32()),
            EntityIndex::Global(index) => (&spaces.globals, index.as_u32()),
            EntityIndex::Tag(index) => (&spaces.tags, index.as_u32()),
        };
        Ok(space[index as usize])
    }

    fn finish(mut self) -> Result<Module, Refusal> {
        Refusal::at_most(self.module.memories.len(), MAX_MEMORIES, "memories")?;
        Refusal::at_most(self.module.tables.len(), MAX_TABLES, "tables")?;
        self.describe_edge()?;
        self.module.layout.memories = self.module.memories.len() as u32;
        if !self.init.is_empty() {
            let ty = self.module.add_type(&[], &[]);
            let init = self.module.add_function(ty, Vec::new());
            let instructions = std::mem::take(&mut self.init);
            self.define(init, &[], instructions);
            self.module.layout.init = Some(init);
        }
        Ok(self.module)
    }

    /// Gives a function of ours its body.
    fn define(&mut self, function: u32, locals: &[ValType], body: Vec<Instruction<'_>>) {
        let locals = wasm_encoder::Function::new_with_locals_types(locals.iter().copied());
        let mut writer = code::Writer::new(&self.module, locals);
        for instruction in body.iter().chain([&Instruction::End]) {
            writer.push(instruction);
        }
        let written = writer.finish();
        let function = &mut self.module.functions[function as usize];
        (function.body, function.uses) = written;
    }
}
