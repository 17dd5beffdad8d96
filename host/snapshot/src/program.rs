//! A rewritten component, compiled and linked to a host.

use std::collections::{BTreeMap, HashMap};
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};
use std::task::Poll;

use anyhow::{Context, Result, ensure};
use wasmparser::{BinaryReader, Name, NameSectionReader, Parser, Payload};
use wasmtime::{AsContextMut, FuncType, InstancePre, Module, ModuleExport, ValRaw, ValType};

use crate::abi::MAX_FLAT_PARAMS;
use crate::guest::{self, Guest};
use crate::layout::{self, HOST_MODULE, Item, Layout};
use crate::linker::HostFunction;
use crate::memory::Image;
use crate::runtime::Ticker;
use crate::stack::{HostCall, Stack};
use crate::{Host, Linker, Snapshot, World, builtins, stack};

/// Cheap to clone.
pub struct Program<T> {
    pub(crate) loaded: Arc<Loaded<T>>,
    pub(crate) linked: InstancePre<Guest<T>>,
}

pub(crate) struct Loaded<T> {
    pub digest: [u8; 32],
    pub layout: Layout,
    pub exports: Exports,
    pub image: Image,
    pub host_functions: Vec<Arc<HostFunction<T>>>,
    /// How many core arguments each import takes.
    arities: Vec<usize>,
    pub ticker: Arc<Ticker>,
    name_section: Vec<u8>,
    names: OnceLock<HashMap<u32, String>>,
}

/// The layout's items, looked up once.
pub(crate) struct Exports {
    pub functions: BTreeMap<u32, ModuleExport>,
    pub tables: BTreeMap<u32, ModuleExport>,
    pub memories: Vec<ModuleExport>,
    pub mutable_globals: Vec<ModuleExport>,
    pub slots: Vec<ModuleExport>,
    pub state: ModuleExport,
    pub result: ModuleExport,
}

impl<T> Clone for Program<T> {
    fn clone(&self) -> Self {
        Self {
            loaded: self.loaded.clone(),
            linked: self.linked.clone(),
        }
    }
}

impl<T: Host> Program<T> {
    pub(crate) fn new(
        rewritten: &[u8],
        digest: [u8; 32],
        module: &Module,
        linker: &Linker<T>,
        ticker: Arc<Ticker>,
    ) -> Result<Self> {
        let (mut layout, mut image, mut name_section) = (None, Image::default(), Vec::new());
        for payload in Parser::new(0).parse_all(rewritten) {
            match payload? {
                Payload::DataSection(data) => image = Image::read(data)?,
                Payload::CustomSection(section) if section.name() == layout::SECTION => {
                    layout = Some(Layout::decode(section.data())?);
                }
                Payload::CustomSection(section) if section.name() == "name" => {
                    name_section = section.data().to_vec();
                }
                _ => {}
            }
        }
        let layout = layout.context("this module is not a rewritten component")?;
        let host_functions = layout
            .imports
            .iter()
            .map(|import| linker.find(&import.function).cloned());
        let loaded = Arc::new(Loaded {
            digest,
            exports: Exports::find(module, &layout)?,
            host_functions: host_functions.collect::<Result<_, _>>()?,
            arities: host_imports(module)
                .map(|(_, ty)| ty.params().len())
                .collect(),
            layout,
            image,
            ticker,
            name_section,
            names: OnceLock::new(),
        });
        let linked = link(module, &loaded)?;
        Ok(Self { loaded, linked })
    }

    /// The BLAKE3 digest of the rewritten bytes.
    pub fn digest(&self) -> [u8; 32] {
        self.loaded.digest
    }

    pub fn world(&self) -> World<'_> {
        World(&self.loaded.layout)
    }

    /// Where a snapshot is parked: the names of up to `most` functions, innermost first, and how many there are.
    pub fn stack_of(&self, snapshot: &Snapshot, most: usize) -> (Vec<String>, usize) {
        let (program, stack) = (&self.loaded, &snapshot.stack);
        let import = stack.parked_in.as_ref();
        let import = import.and_then(|call| program.layout.imports.get(call.import as usize));
        let mut names = Vec::from_iter(import.map(|import| import.function.full_name()));
        let mut frames = stack
            .frames
            .iter()
            .rev()
            .map(|frame| frame.function)
            .peekable();
        // The linker's stub for calling the import has no name, and means nothing to a reader.
        frames.next_if(|&function| {
            program
                .names([function].into_iter())
                .concat()
                .starts_with("<wasm function")
        });
        let depth = names.len() + frames.len();
        names.extend(program.names(frames.take(most.saturating_sub(names.len()))));
        (names, depth)
    }
}

impl<T> Loaded<T> {
    pub fn fits(&self, stack: &Stack) -> bool {
        let fits =
            |call: &HostCall| self.arities.get(call.import as usize) == Some(&call.arguments.len());
        stack.parked_in.as_ref().is_none_or(fits)
    }

    /// Leaves out the runtime's own functions.
    pub fn names(&self, functions: impl Iterator<Item = u32>) -> Vec<String> {
        let names = self.names.get_or_init(|| {
            let sections = NameSectionReader::new(BinaryReader::new(&self.name_section, 0));
            let maps = sections.filter_map(|section| match section {
                Ok(Name::Function(map)) => Some(map),
                _ => None,
            });
            maps.flatten()
                .flatten()
                .map(|naming| (naming.index, naming.name.to_owned()))
                .collect()
        });
        let name = |function| {
            let mut name = String::new();
            let raw = names.get(&function).map(String::as_str);
            _ = wasmtime_environ::demangle_function_name_or_index(
                &mut name,
                raw,
                function as usize,
            );
            without_hash(&name).to_owned()
        };
        functions
            .filter(|&f| !self.layout.resumers.contains(&Some(f)))
            .map(name)
            .collect()
    }
}

/// Rust ends a function's name with `::h` and sixteen digits.
fn without_hash(name: &str) -> &str {
    match name.rsplit_once("::h") {
        Some((path, hash)) if hash.len() == 16 && u64::from_str_radix(hash, 16).is_ok() => path,
        _ => name,
    }
}

impl Exports {
    fn find(module: &Module, layout: &Layout) -> Result<Self> {
        let find = |item: Item| {
            module
                .get_export_index(&item.export_name())
                .context("an export is missing")
        };
        let globals = |indices: &[u32]| {
            indices
                .iter()
                .map(|&i| find(Item::Global(i)))
                .collect::<Result<_>>()
        };
        let (mut functions, mut tables, mut memories) =
            (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for item in layout.items() {
            match item {
                Item::Function(index) => _ = functions.insert(index, find(item)?),
                Item::Table(index) => _ = tables.insert(index, find(item)?),
                Item::Memory(_) => memories.push(find(item)?),
                Item::Global(_) => {}
            }
        }
        for export in module.exports() {
            export
                .ty()
                .func()
                .map_or(Ok(()), |ty| check_flat(ty, MAX_FLAT_PARAMS))?;
        }
        Ok(Self {
            functions,
            tables,
            memories,
            mutable_globals: globals(&layout.mutable_globals)?,
            slots: globals(&layout.slots)?,
            state: find(Item::Global(layout.state))?,
            result: find(Item::Global(layout.result))?,
        })
    }
}

/// Calls at the edge pass raw bits, which is sound only for a few plain numbers.
fn check_flat(ty: &FuncType, max_params: usize) -> Result<()> {
    let numbers = ty.params().chain(ty.results()).all(|ty| ty.is_num());
    ensure!(
        numbers && ty.params().len() <= max_params && ty.results().len() <= 1,
        "a function at the component's edge has the type {ty}"
    );
    Ok(())
}

fn host_imports(module: &Module) -> impl Iterator<Item = (&str, FuncType)> {
    let imports = module
        .imports()
        .filter(|import| import.module() == HOST_MODULE);
    imports.filter_map(|import| Some((import.name(), import.ty().func()?.clone())))
}

fn link<T: Host>(module: &Module, program: &Arc<Loaded<T>>) -> Result<InstancePre<Guest<T>>> {
    let mut linker = wasmtime::Linker::new(module.engine());
    builtins::link(&mut linker)?;
    for (position, (name, ty)) in (0..).zip(host_imports(module)) {
        // The last may point to where the results go.
        check_flat(&ty, MAX_FLAT_PARAMS + 1)?;
        let wide: Vec<bool> = ty
            .params()
            .map(|ty| matches!(ty, ValType::I64 | ValType::F64))
            .collect();
        let program = program.clone();
        let call = move |mut caller: wasmtime::Caller<'_, Guest<T>>,
                         values: &mut [MaybeUninit<ValRaw>]| {
            let mut arguments = [0; MAX_FLAT_PARAMS + 1];
            for ((argument, value), &wide) in arguments.iter_mut().zip(&*values).zip(&wide) {
                // SAFETY: wasmtime fills one value for each parameter.
                let value = unsafe { value.assume_init_ref() };
                *argument = if wide {
                    value.get_u64()
                } else {
                    value.get_u32().into()
                };
            }
            let result = guest::guarded(
                &mut caller.as_context_mut(),
                |store| match stack::call_host(store, &program, position, &arguments[..wide.len()])
                {
                    Poll::Ready(result) => result,
                    Poll::Pending => Ok(0),
                },
            )?;
            if let Some(value) = values.first_mut() {
                value.write(ValRaw::u64(result));
            }
            Ok(())
        };
        // SAFETY: the function has at most one result, a number, and any bits are a valid one.
        unsafe { linker.func_new_unchecked(HOST_MODULE, name, ty, call) }?;
    }
    Ok(linker.instantiate_pre(module)?)
}
