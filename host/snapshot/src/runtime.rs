//! wasmtime as this crate sets it up, with its pool of instances and its cache of compiled code.

use std::hash::{Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use anyhow::{Context, Result};
use wasmtime::{Config, Enabled, Engine, Module, PoolingAllocationConfig};

use crate::limits::{MAX_MEMORIES, MAX_TABLE_ELEMENTS, MAX_TABLES};
use crate::{Host, Linker, Program};

/// How often running guests check their CPU time.
const EPOCH: Duration = Duration::from_millis(10);

/// Written pages of an idle slot are reset in place up to this, which saves the next user their faults.
const RESIDENT_BYTES: usize = 4 << 20;

#[derive(Debug, Clone)]
pub struct Settings {
    /// Where compiled code is kept. It is run unchecked, so only this user may write there.
    pub cache: Option<PathBuf>,
    /// How many memories all instances may hold at once. Each reserves 4 GiB of addresses.
    pub memories: u32,
    /// The native stack that a guest may use. Threads that run guests need more than this.
    pub stack_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cache: None,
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
}

pub struct Runtime {
    engine: Engine,
    cache: Option<PathBuf>,
    ticker: Arc<Ticker>,
}

impl Runtime {
    pub fn new(settings: &Settings) -> Result<Self> {
        let engine = Engine::new(&settings.wasmtime_config())?;
        Ok(Self {
            ticker: Ticker::start(engine.clone())?,
            cache: settings.cache.clone(),
            engine,
        })
    }

    /// Makes a program of what [`crate::rewrite`] gave, in this release or an earlier one.
    pub fn load<T: Host>(&self, rewritten: &[u8], linker: &Linker<T>) -> Result<Program<T>> {
        let digest = blake3::hash(rewritten);
        let module = match self.cached_path(digest.as_bytes()) {
            Some(path) => self.cached(rewritten, &path)?,
            None => Module::from_binary(&self.engine, rewritten)?,
        };
        Program::new(
            rewritten,
            digest.into(),
            &module,
            linker,
            self.ticker.clone(),
        )
    }

    /// Whether loading the bytes with this BLAKE3 digest would be quick.
    pub fn has_compiled(&self, digest: &[u8; 32]) -> bool {
        self.cached_path(digest).is_some_and(|path| path.exists())
    }

    fn cached_path(&self, digest: &[u8; 32]) -> Option<PathBuf> {
        let mut compiler = xxhash_rust::xxh3::Xxh3::new();
        self.engine
            .precompile_compatibility_hash()
            .hash(&mut compiler);
        let name = format!(
            "{}-{:016x}",
            blake3::Hash::from_bytes(*digest),
            compiler.finish()
        );
        Some(self.cache.as_ref()?.join(name))
    }

    fn cached(&self, rewritten: &[u8], path: &Path) -> Result<Module> {
        // SAFETY: only the lines below write such a file, whole or not at all, and never change it.
        let open = || unsafe { Module::deserialize_file(&self.engine, path) };
        if let Ok(module) = open() {
            return Ok(module);
        }
        let compiled = self.engine.precompile_module(rewritten)?;
        let write = || -> std::io::Result<()> {
            let folder = path.parent().expect("a file in the cache");
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&compiled)?;
            file.as_file().sync_all()?;
            Ok(file.persist(path).map(drop)?)
        };
        write().with_context(|| format!("cannot write compiled code to {}", path.display()))?;
        Ok(open()?)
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
