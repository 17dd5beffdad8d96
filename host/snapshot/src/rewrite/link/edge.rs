//! The component's imports and exports: their names, types and canonical options.

use wasm_encoder::ValType;
use wasmtime_environ::WasmValType;
use wasmtime_environ::component::{
    CanonicalOptionsDataModel, Export, ExportIndex, GlobalInitializer, InterfaceType, OptionsIndex,
    RuntimeImportIndex, StringEncoding, Trampoline, TrampolineIndex, TypeDef, TypeFuncIndex,
    TypeResourceTable, TypeResourceTableIndex,
};

use super::{Merger, intrinsics::not_utf8};
use crate::abi::Description;
use crate::layout::{Function, Import};
use crate::{Host, Linker, Refusal};

/// Longer than any type that a host could mean, and short enough to stop an exploding one.
const MAX_SIGNATURE_BYTES: usize = 16 << 10;
const MAX_EDGE_FUNCTIONS: usize = 10_000;

/// `wasi:io/poll@0.2.9` is `wasi:io/poll@0.2`, and `a:b/c@1.4.0` is `a:b/c@1`.
fn compatible_name(name: &str) -> &str {
    wasmtime_environ::component::alternate_lookup_key(name).map_or(name, |(key, _)| key)
}

impl Merger<'_> {
    /// Refuses an unknown interface even if no code calls it. One of types alone asks for nothing.
    pub(super) fn check_interfaces<T: Host>(&self, linker: &Linker<T>) -> Result<(), Refusal> {
        for (name, item) in self.component.component.import_types.values() {
            let needs_host = match item.ty {
                TypeDef::ComponentInstance(instance) => (self.types[instance].exports.values())
                    .any(|export| !matches!(export.ty, TypeDef::Interface(_))),
                TypeDef::Interface(_) | TypeDef::Resource(_) => false,
                _ => true,
            };
            if needs_host && !linker.provides(compatible_name(name)) {
                return Err(Refusal::UnknownImport(name.clone()));
            }
        }
        Ok(())
    }

    pub(super) fn declare_imports<T: Host>(&mut self, linker: &Linker<T>) -> Result<(), Refusal> {
        self.declare_builtins();
        let lowerings = self.component.component.initializers.iter();
        let lowerings: Vec<_> = (lowerings.filter_map(|step| match step {
            GlobalInitializer::LowerImport { import, .. } => Some(*import),
            _ => None,
        }))
        .collect();
        Refusal::at_most(lowerings.len(), MAX_EDGE_FUNCTIONS, "imported functions")?;
        for (trampoline, kind) in &self.component.trampolines {
            if let Trampoline::LowerImport {
                index, lower_ty, ..
            } = kind
            {
                let (interface, name) = self.import_name(lowerings[index.as_u32() as usize]);
                let ty = self.trampoline_type(trampoline);
                let index = self.module.add_function(ty, Vec::new());
                let function = self.edge_function(interface, name, *lower_ty, index);
                let may_park = linker.find(&function)?.may_park;
                self.module.functions[index as usize].name = Some(function.full_name());
                self.module
                    .layout
                    .imports
                    .push(Import { function, may_park });
            }
        }
        Ok(())
    }

    /// Completes the layout, now that memories and allocators have their indices.
    pub(super) fn describe_edge(&mut self) -> Result<(), Refusal> {
        let mut imports = std::mem::take(&mut self.module.layout.imports);
        let options = self
            .component
            .trampolines
            .values()
            .filter_map(|kind| match kind {
                Trampoline::LowerImport { options, .. } => Some(*options),
                _ => None,
            });
        for (import, options) in imports.iter_mut().zip(options) {
            self.apply_options(&mut import.function, options)?;
        }
        self.module.layout.imports = imports;

        let component = &self.component.component;
        for (name, (index, _)) in component.exports.raw_iter() {
            self.describe_export("", name, *index)?;
            if let Export::Instance { exports, .. } = &component.export_items[*index] {
                for (function, (index, _)) in exports.raw_iter() {
                    self.describe_export(compatible_name(name), function, *index)?;
                }
            }
        }
        Ok(())
    }

    fn describe_export(
        &mut self,
        interface: &str,
        name: &str,
        index: ExportIndex,
    ) -> Result<(), Refusal> {
        if let Export::LiftedFunction { ty, func, options } =
            &self.component.component.export_items[index]
        {
            let mut function =
                self.edge_function(interface.into(), name.into(), *ty, self.resolve(func)?);
            self.apply_options(&mut function, *options)?;
            self.module.layout.exports.push(function);
        }
        Refusal::at_most(
            self.module.layout.exports.len(),
            MAX_EDGE_FUNCTIONS,
            "exported functions",
        )
    }

    fn edge_function(
        &self,
        interface: String,
        name: String,
        ty: TypeFuncIndex,
        index: u32,
    ) -> Function {
        let ty = &self.types[ty];
        let mut signature = Description::default();
        self.describe(&InterfaceType::Tuple(ty.params), &mut signature);
        signature.returns();
        match self.types[ty.results].types.first() {
            Some(result) => self.describe(result, &mut signature),
            None => signature.group("tuple", |_| {}),
        }
        Function {
            interface,
            name,
            signature: signature.finish(),
            index,
            memory: None,
            realloc: None,
            owner: 0,
        }
    }

    fn apply_options(&self, function: &mut Function, options: OptionsIndex) -> Result<(), Refusal> {
        let options = &self.component.component.options[options];
        if options.string_encoding != StringEncoding::Utf8 {
            return Err(not_utf8());
        }
        function.owner = options.instance.as_u32();
        if let CanonicalOptionsDataModel::LinearMemory(linear) = options.data_model {
            function.memory = linear
                .memory
                .map(|index| self.memories[index.as_u32() as usize]);
            function.realloc = linear
                .realloc
                .map(|index| self.reallocs[index.as_u32() as usize]);
        }
        Ok(())
    }

    fn import_name(&self, import: RuntimeImportIndex) -> (String, String) {
        let component = &self.component.component;
        let (root, path) = &component.imports[import];
        let root = &component.import_types[*root].0;
        (compatible_name(root).to_owned(), path.join("."))
    }

    pub(super) fn trampoline_type(&mut self, index: TrampolineIndex) -> u32 {
        let ty = self.types[self.component.component.trampolines[index]].unwrap_func();
        let convert = |types: &[WasmValType]| -> Vec<ValType> {
            let convert = |ty: &WasmValType| match ty {
                WasmValType::I64 => ValType::I64,
                WasmValType::F32 => ValType::F32,
                WasmValType::F64 => ValType::F64,
                _ => ValType::I32,
            };
            types.iter().map(convert).collect()
        };
        self.module
            .add_type(&convert(ty.params()), &convert(ty.results()))
    }

    fn describe(&self, ty: &InterfaceType, out: &mut Description) {
        if out.bytes() > MAX_SIGNATURE_BYTES {
            return;
        }
        let types = self.types;
        let cases =
            |out: &mut Description,
             cases: &mut dyn Iterator<Item = (&str, Option<InterfaceType>)>| {
                out.group("variant", |out| {
                    for (name, payload) in cases {
                        out.group(name, |out| {
                            payload.iter().for_each(|ty| self.describe(ty, out))
                        });
                    }
                });
            };
        match *ty {
            InterfaceType::List(list) => {
                out.group("list", |out| self.describe(&types[list].element, out))
            }
            InterfaceType::Tuple(tuple) => out.group("tuple", |out| {
                types[tuple]
                    .types
                    .iter()
                    .for_each(|ty| self.describe(ty, out));
            }),
            InterfaceType::Record(record) => out.group("record", |out| {
                for field in &types[record].fields {
                    out.group(&field.name, |out| self.describe(&field.ty, out));
                }
            }),
            InterfaceType::Flags(flags) => out.group("flags", |out| {
                types[flags].names.iter().for_each(|name| out.word(name));
            }),
            InterfaceType::Variant(variant) => {
                cases(
                    out,
                    &mut types[variant]
                        .cases
                        .iter()
                        .map(|(name, ty)| (name.as_str(), *ty)),
                );
            }
            InterfaceType::Enum(names) => {
                cases(
                    out,
                    &mut types[names].names.iter().map(|name| (name.as_str(), None)),
                );
            }
            InterfaceType::Option(option) => {
                cases(
                    out,
                    &mut [("none", None), ("some", Some(types[option].ty))].into_iter(),
                );
            }
            InterfaceType::Result(result) => {
                cases(
                    out,
                    &mut [("ok", types[result].ok), ("err", types[result].err)].into_iter(),
                );
            }
            InterfaceType::Own(table) => {
                out.group("own", |out| out.word(&self.resource_name(table)))
            }
            InterfaceType::Borrow(table) => {
                out.group("borrow", |out| out.word(&self.resource_name(table)));
            }
            InterfaceType::Float32 => out.word("f32"),
            InterfaceType::Float64 => out.word("f64"),
            // The other scalars are named as WIT names them. What is left matches no host type.
            other => out.word(&format!("{other:?}")),
        }
    }

    fn resource_name(&self, table: TypeResourceTableIndex) -> String {
        let imported = match self.types[table] {
            TypeResourceTable::Concrete { ty, .. } => {
                self.component.component.imported_resources.get(ty)
            }
            TypeResourceTable::Abstract(_) => None,
        };
        imported.map_or_else(|| "guest".to_owned(), |&import| self.import_name(import).1)
    }
}
