//! Saving a parked instance, and restoring it.
//!
//! A save is a *root*, written whole each time, and *pieces* of memory, each written
//! once and named by later roots for as long as it is needed. A small instance has
//! no pieces. The root is a format number, then a [`Snapshot`] in postcard, compressed.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use wasmtime::{AsContextMut, Global, Ref, Table, Val};

use crate::compress::{compress, compress_quickly, decompress};
use crate::guest::{self, Running};
use crate::handles::Handles;
use crate::instance::Stage;
use crate::memory::{Manifest, Piece, PieceId};
use crate::stack::Stack;
use crate::{Host, Instance, Limits, Program};

const FORMAT: u8 = 1;
const MAX_ROOT_BYTES: usize = 64 << 20;

/// Store all of it or none. If none, drop the instance: its next save would build on this one.
pub struct Save {
    pub root: Vec<u8>,
    pub added: Vec<Piece>,
    /// Pieces of earlier saves that this one no longer needs.
    pub removed: Vec<PieceId>,
}

/// A root, decoded.
#[derive(Debug, Serialize, Deserialize)]
pub struct Snapshot {
    /// The start of the program's digest. Memory is saved as changes to that program's image.
    program: [u8; 8],
    stage: Stage,
    pub(crate) stack: Stack,
    handles: Handles,
    globals: Vec<u128>,
    tables: Vec<Vec<u32>>,
    memory: Manifest,
    #[serde(with = "serde_bytes")]
    host_state: Vec<u8>,
}

impl Snapshot {
    pub fn decode(root: &[u8]) -> Result<Self> {
        match root.split_first() {
            Some((&FORMAT, rest)) => decompress(rest, MAX_ROOT_BYTES)
                .and_then(|bytes| Ok(postcard::from_bytes(&bytes)?))
                .context("the snapshot is damaged"),
            Some((format, _)) => {
                bail!("the snapshot has format {format}, and this release reads {FORMAT}")
            }
            None => bail!("the snapshot is empty"),
        }
    }

    /// What the host passed to [`Instance::save`].
    pub fn host_state(&self) -> &[u8] {
        &self.host_state
    }

    /// The pieces that a restore will ask for.
    pub fn pieces(&self) -> &[PieceId] {
        &self.memory.pieces
    }
}

impl<T: Host> Instance<T> {
    /// Saves a parked instance, with the host's own state. The instance can go on afterwards.
    pub fn save(&mut self, host_state: Vec<u8>) -> Result<Save> {
        self.save_with(host_state, compress)
    }

    /// As [`Self::save`], for a short wait: the root takes less time, and is larger.
    pub fn save_briefly(&mut self, host_state: Vec<u8>) -> Result<Save> {
        self.save_with(host_state, compress_quickly)
    }

    fn save_with(&mut self, host_state: Vec<u8>, compress: fn(&[u8]) -> Vec<u8>) -> Result<Save> {
        ensure!(self.stage != Stage::Ended, "the call has ended");
        let program = self.store.data().program.clone();
        let store = &mut self.store.as_context_mut();
        let globals = (program.exports.mutable_globals.iter())
            .map(|&export| {
                let global = guest::global(store, |_| export);
                global_bits(store, global)
            })
            .collect();
        let tables = (program.layout.mutable_tables.iter())
            .map(|&index| {
                let table = guest::table(store, index);
                table_ids(store, table)
            })
            .collect();
        let memories: Vec<_> = (0..program.layout.memories)
            .map(|i| guest::memory(store, i))
            .collect();
        let memories: Vec<_> = memories.iter().map(|memory| memory.data(&*store)).collect();
        let (memory, added, removed) = self.tracker.save(&memories, &program.image);
        let snapshot = Snapshot {
            program: *program.digest.first_chunk().expect("a digest is longer"),
            stage: self.stage,
            // Lent, and given back below.
            stack: std::mem::take(&mut store.data_mut().stack),
            handles: std::mem::take(&mut store.data_mut().handles),
            globals,
            tables,
            memory,
            host_state,
        };
        let room = snapshot.memory.loose.len() + snapshot.host_state.len() + 512;
        let plain = postcard::to_extend(&snapshot, Vec::with_capacity(room));
        (store.data_mut().stack, store.data_mut().handles) = (snapshot.stack, snapshot.handles);
        let plain = plain?;
        ensure!(
            plain.len() <= MAX_ROOT_BYTES,
            "its call stack, tables and host state come to more than {} MiB",
            MAX_ROOT_BYTES >> 20
        );
        let root = [&[FORMAT][..], &compress(&plain)].concat();
        Ok(Save {
            root,
            added,
            removed,
        })
    }

    /// About how much memory the instance held, beyond the shared image, at its last save.
    pub fn resident_bytes(&self) -> usize {
        self.tracker.resident_bytes()
    }
}

impl<T: Host> Program<T> {
    /// Makes the instance again, parked as it was. `piece` gives the bytes of a stored piece.
    pub fn restore(
        &self,
        snapshot: Snapshot,
        host: T,
        limits: Limits,
        piece: impl FnMut(PieceId) -> Result<Vec<u8>>,
    ) -> Result<Instance<T>> {
        let program = &self.loaded;
        ensure!(
            program.digest.starts_with(&snapshot.program),
            "the snapshot is of another program"
        );
        ensure!(
            snapshot.globals.len() == program.layout.mutable_globals.len()
                && snapshot.tables.len() == program.layout.mutable_tables.len()
                && snapshot.memory.sizes.len() == program.layout.memories as usize
                && program.fits(&snapshot.stack),
            "the snapshot does not fit its program"
        );
        let mut instance = self.instantiate(host, limits)?;
        instance.stage = snapshot.stage;
        let store = &mut instance.store.as_context_mut();
        store.data_mut().stack = snapshot.stack;
        store.data_mut().handles = snapshot.handles;
        for (&export, bits) in program.exports.mutable_globals.iter().zip(snapshot.globals) {
            let global = guest::global(store, |_| export);
            set_global(store, global, bits)?;
        }
        for (&index, ids) in program.layout.mutable_tables.iter().zip(&snapshot.tables) {
            let table = guest::table(store, index);
            set_table(store, table, ids)?;
        }
        if let Some(redrop) = program.layout.redrop {
            store.set_epoch_deadline(1);
            guest::call(store, redrop, &[])?;
        }
        let memories: Vec<_> = (0..program.layout.memories)
            .map(|i| guest::memory(store, i))
            .collect();
        instance
            .tracker
            .restore(&snapshot.memory, store, &memories, piece)?;
        Ok(instance)
    }
}

fn global_bits<T: Host>(store: &mut Running<'_, T>, global: Global) -> u128 {
    match global.get(&mut *store) {
        Val::I32(value) => value.cast_unsigned().into(),
        Val::I64(value) => value.cast_unsigned().into(),
        Val::F32(bits) => bits.into(),
        Val::F64(bits) => bits.into(),
        Val::V128(value) => value.as_u128(),
        Val::FuncRef(function) => guest::reference_id(store, function).into(),
        // Other references are always null, or were refused.
        _ => 0,
    }
}

fn set_global<T: Host>(store: &mut Running<'_, T>, global: Global, bits: u128) -> Result<()> {
    let value = match global.get(&mut *store) {
        Val::I32(_) => Val::I32(bits as i32),
        Val::I64(_) => Val::I64(bits as i64),
        Val::F32(_) => Val::F32(bits as u32),
        Val::F64(_) => Val::F64(bits as u64),
        Val::V128(_) => Val::V128(bits.into()),
        Val::FuncRef(_) => Val::FuncRef(guest::reference(store, bits as u32)?),
        _ => return Ok(()),
    };
    Ok(global.set(store, value)?)
}

fn table_ids<T: Host>(store: &mut Running<'_, T>, table: Table) -> Vec<u32> {
    let positions = 0..table.size(&*store);
    let id = |position| match table.get(&mut *store, position) {
        Some(Ref::Func(function)) => guest::reference_id(store, function),
        _ => 0,
    };
    positions.map(id).collect()
}

fn set_table<T: Host>(store: &mut Running<'_, T>, table: Table, ids: &[u32]) -> Result<()> {
    let null = Ref::null(table.ty(&*store).element().heap_type());
    let growth = (ids.len() as u64).saturating_sub(table.size(&*store));
    table.grow(&mut *store, growth, null.clone())?;
    for (position, &id) in (0..).zip(ids) {
        let entry = match id {
            0 => null.clone(),
            _ => Ref::Func(guest::reference(store, id)?),
        };
        table.set(&mut *store, position, entry)?;
    }
    Ok(())
}
