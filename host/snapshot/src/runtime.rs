//! wasmtime as this crate sets it up, with its pool of instances and its cache of compiled code.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use anyhow::Result;
use wasmtime::{
    Config, Enabled, Engine, InstanceAllocationStrategy, Module, PoolingAllocationConfig,
};

use crate::cache::Cache;
use crate::limits::{MAX_MEMORIES, MAX_TABLE_ELEMENTS, MAX_TABLES};
use crate::{Host, Linker, Program};

/// How often running guests check their CPU time.
const EPOCH: Duration = Duration::from_millis(10);

/// Written pages of an idle slot are reset in place up to this, which saves the next user their faults.
const RESIDENT_BYTES: usize = 4 << 20;

#[derive(Debug, Clone)]
pub struct Settings {
    /// Where compiled code is kept. It is mapped, not copied, so only this user may write there.
    pub cache: Option<PathBuf>,
    /// Signs what is put there. A file that this key has not signed is never loaded.
    pub cache_key: [u8; 32],
    /// How many memories all instances may hold at once. Each reserves 4 GiB of addresses.
    pub memories: u32,
    /// The native stack that a guest may use. Threads that run guests need more than this.
    pub stack_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cache: None,
            cache_key: rand::random(),
            memories: 1000,
            stack_bytes: 1 << 20,
        }
    }
}

impl Settings {
    /// Public so that a plain component can be measured under the same settings.
    pub fn wasmtime_config(&self) -> Config {
        let mut pool = PoolingAllocationConfig::new();
        pool.total_core_instances(self.memories)
            .total_memories(self.memories)
            .total_gc_heaps(self.memories)
            .total_tables(self.memories * 4 + MAX_TABLES as u32)
            .total_stacks(0)
            .max_memories_per_module(MAX_MEMORIES as u32)
            .max_tables_per_module(MAX_TABLES as u32 + 1)
            .table_elements(MAX_TABLE_ELEMENTS)
            .max_core_instance_size(64 << 20)
            .max_unused_warm_slots(16);
        if PoolingAllocationConfig::is_pagemap_scan_available() {
            pool.pagemap_scan(Enabled::Yes)
                .linear_memory_keep_resident(RESIDENT_BYTES)
                .table_keep_resident(RESIDENT_BYTES);
        }
        let mut config = Config::new();
        config
            .allocation_strategy(pool)
            .epoch_interruption(true)
            .max_wasm_stack(self.stack_bytes)
            .async_stack_size(self.stack_bytes * 2)
            .memory_guaranteed_dense_image_size(256 << 20)
            .wasm_branch_hinting(true)
            .wasm_exceptions(true)
            .wasm_wide_arithmetic(true)
            .wasm_backtrace_max_frames(std::num::NonZero::new(64))
            .generate_address_map(false)
            .native_unwind_info(false);
        config
    }

    /// Machine code for [`Runtime::keep`]. It reserves no pool, so it can run under a limit on memory.
    pub fn compile(&self, rewritten: &[u8]) -> Result<Vec<u8>> {
        let mut config = self.wasmtime_config();
        config.allocation_strategy(InstanceAllocationStrategy::OnDemand);
        Ok(Engine::new(&config)?.precompile_module(rewritten)?)
    }
}

pub struct Runtime {
    engine: Engine,
    cache: Option<Cache>,
    ticker: Arc<Ticker>,
}

impl Runtime {
    pub fn new(settings: &Settings) -> Result<Self> {
        let engine = Engine::new(&settings.wasmtime_config())?;
        Ok(Self {
            ticker: Ticker::start(engine.clone())?,
            cache: (settings.cache.clone())
                .map(|folder| Cache::new(folder, settings.cache_key, &engine)),
            engine,
        })
    }

    /// Makes a program of what [`crate::rewrite`] gave, in this release or an earlier one.
    pub fn load<T: Host>(&self, rewritten: &[u8], linker: &Linker<T>) -> Result<Program<T>> {
        if let Some(program) = self.load_compiled(rewritten, linker)? {
            return Ok(program);
        }
        let compiled = self.engine.precompile_module(rewritten)?;
        // SAFETY: it has just been made of those bytes.
        unsafe { self.keep(rewritten, &compiled, linker) }
    }

    /// As [`Self::load`], but none if that would have to compile.
    pub fn load_compiled<T: Host>(
        &self,
        rewritten: &[u8],
        linker: &Linker<T>,
    ) -> Result<Option<Program<T>>> {
        let digest = blake3::hash(rewritten);
        let module = self
            .cache
            .as_ref()
            .and_then(|cache| cache.open(&self.engine, digest));
        let program = |module| {
            Program::new(
                rewritten,
                digest.into(),
                &module,
                linker,
                self.ticker.clone(),
            )
        };
        module.map(program).transpose()
    }

    /// Loads code that was compiled elsewhere, and keeps it for the next time.
    ///
    /// # Safety
    ///
    /// `compiled` is what [`Settings::compile`] made of `rewritten`, under this runtime's settings.
    pub unsafe fn keep<T: Host>(
        &self,
        rewritten: &[u8],
        compiled: &[u8],
        linker: &Linker<T>,
    ) -> Result<Program<T>> {
        let digest = blake3::hash(rewritten);
        let module = match &self.cache {
            // SAFETY: the caller vouches for the code, and the cache never changes a file.
            Some(cache) => unsafe {
                Module::deserialize_open_file(&self.engine, cache.write(digest, compiled)?)?
            },
            // SAFETY: the caller vouches for the code.
            None => unsafe { Module::deserialize(&self.engine, compiled)? },
        };
        Program::new(
            rewritten,
            digest.into(),
            &module,
            linker,
            self.ticker.clone(),
        )
    }

    /// Whether loading the bytes with this BLAKE3 digest is likely to be quick.
    pub fn has_compiled(&self, digest: &[u8; 32]) -> bool {
        self.cache
            .as_ref()
            .is_some_and(|cache| cache.has((*digest).into()))
    }
}

/// Advances the epoch while any guest runs, and sleeps otherwise.
pub(crate) struct Ticker {
    thread: Thread,
    /// Each running guest holds a clone.
    running: Arc<()>,
}

impl Ticker {
    fn start(engine: Engine) -> Result<Arc<Self>> {
        let running = Arc::new(());
        let watched = Arc::downgrade(&running);
        let tick = move || loop {
            match Weak::strong_count(&watched) {
                0 => return,
                1 => thread::park(),
                _ => {}
            }
            thread::sleep(EPOCH);
            engine.increment_epoch();
        };
        let thread = thread::Builder::new()
            .name("epochs".into())
            .spawn(tick)?
            .thread()
            .clone();
        Ok(Arc::new(Self { thread, running }))
    }

    /// Ticks until the result is dropped.
    pub fn run(&self) -> Arc<()> {
        let running = self.running.clone();
        self.thread.unpark();
        running
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.running = Arc::new(());
        self.thread.unpark();
    }
}
