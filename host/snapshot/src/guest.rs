//! What lives in an instance's store, and how the runtime reaches into the module.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use wasmtime::{Extern, Func, Global, Memory, ModuleExport, StoreContextMut, Table, ValRaw};

use crate::abi::{self, Layout};
use crate::handles::Handles;
use crate::layout::{Function, HandleTable};
use crate::limits::Meter;
use crate::linker::Caller;
use crate::program::Loaded;
use crate::stack::Stack;
use crate::{Host, Limits};

pub struct Guest<T> {
    pub host: T,
    pub program: Arc<Loaded<T>>,
    pub instance: Option<wasmtime::Instance>,
    pub stack: Stack,
    pub handles: Handles,
    pub meter: Meter,
    /// Whether the host is in a call to the guest's allocator.
    pub allocating: bool,
    /// Kept here while wasmtime unwinds, so that the host gets its own error back.
    pub failure: Option<anyhow::Error>,
    /// Those that each frame of a park goes through, looked up at first need.
    state: Option<Global>,
    slots: Vec<Global>,
    /// By the address of each function's reference. Filled at first need.
    reference_ids: HashMap<usize, u32>,
}

pub type Running<'a, T> = StoreContextMut<'a, Guest<T>>;

impl<T> Guest<T> {
    pub fn new(host: T, program: Arc<Loaded<T>>, limits: Limits) -> Self {
        Self {
            host,
            program,
            instance: None,
            stack: Stack::default(),
            handles: Handles::default(),
            meter: Meter::new(limits),
            allocating: false,
            failure: None,
            state: None,
            slots: Vec::new(),
            reference_ids: HashMap::new(),
        }
    }

    pub fn handle_table(&self, index: u32) -> HandleTable {
        self.program.layout.handle_tables[index as usize]
    }
}

/// Runs host code under a wasm caller.
pub fn guarded<T: Host, R>(
    store: &mut Running<'_, T>,
    code: impl FnOnce(&mut Running<'_, T>) -> Result<R>,
) -> wasmtime::Result<R> {
    code(store).map_err(|error| {
        store.data_mut().failure.get_or_insert(error);
        wasmtime::Error::msg("the host stopped the guest")
    })
}

fn export<T: Host>(
    store: &mut Running<'_, T>,
    pick: impl FnOnce(&Loaded<T>) -> ModuleExport,
) -> Extern {
    let (export, instance) = (pick(&store.data().program), store.data().instance);
    (instance.and_then(|instance| instance.get_module_export(store, &export)))
        .expect("a rewritten module runs no code before it is instantiated")
}

pub fn function<T: Host>(store: &mut Running<'_, T>, index: u32) -> Func {
    export(store, |p| p.exports.functions[&index])
        .into_func()
        .expect("exported as a function")
}

pub fn global<T: Host>(
    store: &mut Running<'_, T>,
    pick: impl FnOnce(&Loaded<T>) -> ModuleExport,
) -> Global {
    export(store, pick)
        .into_global()
        .expect("exported as a global")
}

pub fn state<T: Host>(store: &mut Running<'_, T>) -> Global {
    store.data().state.unwrap_or_else(|| {
        let found = global(store, |program| program.exports.state);
        *store.data_mut().state.insert(found)
    })
}

pub fn slot<T: Host>(store: &mut Running<'_, T>, index: usize) -> Global {
    for next in store.data().slots.len()..=index {
        let found = global(store, |program| program.exports.slots[next]);
        store.data_mut().slots.push(found);
    }
    store.data().slots[index]
}

pub fn table<T: Host>(store: &mut Running<'_, T>, index: u32) -> Table {
    export(store, |p| p.exports.tables[&index])
        .into_table()
        .expect("exported as a table")
}

pub fn memory<T: Host>(store: &mut Running<'_, T>, index: u32) -> Memory {
    export(store, |p| p.exports.memories[index as usize])
        .into_memory()
        .expect("exported as a memory")
}

/// Calls a function whose parameters and results are all numbers, as bits. Gives its first result.
pub fn call<T: Host>(
    store: &mut Running<'_, T>,
    function_index: u32,
    arguments: &[u64],
) -> Result<u64> {
    let mut values = [ValRaw::u64(0); abi::MAX_FLAT_PARAMS];
    for (value, &bits) in values.iter_mut().zip(arguments) {
        *value = ValRaw::u64(bits);
    }
    let function = function(store, function_index);
    // SAFETY: loading the program checked that every exported function takes and gives
    // only numbers, no more than fit here. Any bits are a valid number.
    unsafe { function.call_unchecked(store, &raw mut values[..]) }?;
    Ok(values[0].get_u64())
}

fn reference_table<T: Host>(store: &mut Running<'_, T>) -> Table {
    let index = store.data().program.layout.reference_table;
    table(store, index.expect("every rewritten module has one"))
}

pub fn reference_id<T: Host>(store: &mut Running<'_, T>, function: Option<Func>) -> u32 {
    let Some(function) = function else { return 0 };
    if store.data().reference_ids.is_empty() {
        let table = reference_table(store);
        for id in 1..table.size(&*store) {
            let listed = *table
                .get(&mut *store, id)
                .expect("in bounds")
                .unwrap_func()
                .expect("filled");
            let address = listed.to_raw(&mut *store).addr();
            store.data_mut().reference_ids.insert(address, id as u32);
        }
    }
    let address = function.to_raw(&mut *store).addr();
    store.data().reference_ids[&address]
}

pub fn reference<T: Host>(store: &mut Running<'_, T>, id: u32) -> Result<Option<Func>> {
    let entry = reference_table(store).get(&mut *store, id.into());
    Ok(entry
        .context("no such function reference")?
        .unwrap_func()
        .copied())
}

/// A guest as seen through one import's or export's canonical options.
pub struct Edge<'a, 'b, T: 'static> {
    store: &'a mut Running<'b, T>,
    memory: Option<Memory>,
    realloc: Option<u32>,
    handles: HandleTable,
}

impl<'a, 'b, T: Host> Edge<'a, 'b, T> {
    pub fn new(store: &'a mut Running<'b, T>, function: &Function) -> Self {
        Self {
            memory: function.memory.map(|index| memory(store, index)),
            realloc: function.realloc,
            handles: HandleTable {
                owner: function.owner,
                ..HandleTable::default()
            },
            store,
        }
    }
}

impl<T: Host> abi::Guest for Edge<'_, '_, T> {
    fn memory(&mut self) -> &mut [u8] {
        self.memory
            .map_or(&mut [], |memory| memory.data_mut(&mut *self.store))
    }

    fn allocate(&mut self, layout: Layout, count: usize) -> Result<u32> {
        let realloc = self
            .realloc
            .ok_or_else(|| anyhow!("the guest has no allocator"))?;
        let bytes = layout.size * count;
        ensure!(
            bytes < 1 << 31,
            "a value of {bytes} bytes is too large for a guest"
        );
        self.store.data_mut().allocating = true;
        let pointer = call(
            self.store,
            realloc,
            &[0, 0, layout.align as u64, bytes as u64],
        );
        self.store.data_mut().allocating = false;
        Ok(pointer? as u32)
    }

    fn take_handle(&mut self, handle: u32) -> Result<u32> {
        self.store
            .data_mut()
            .handles
            .take_owned(self.handles, handle)
    }

    fn borrow_handle(&mut self, handle: u32) -> Result<u32> {
        Ok(self
            .store
            .data()
            .handles
            .get(self.handles, handle)?
            .resource)
    }

    fn give_handle(&mut self, resource: u32) -> Result<u32> {
        self.store
            .data_mut()
            .handles
            .insert(self.handles, resource, true)
    }
}

impl<T: Host> Caller<T> for Edge<'_, '_, T> {
    fn host(&mut self) -> &mut T {
        &mut self.store.data_mut().host
    }
}
