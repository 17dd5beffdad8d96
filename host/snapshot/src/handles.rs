//! The handles of all of a component's inner instances, in one table that is saved with them.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::layout::HandleTable;
use crate::limits::{Exceeded, MAX_HANDLES};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Handles {
    /// A handle is its position plus one.
    entries: Vec<Option<Entry>>,
    /// The last to be freed is the next to be used, as the component model says. The JS SDK relies on it.
    free: Vec<u32>,
    borrows: u32,
    /// How many borrows there were as each open call between components began.
    calls: Vec<u32>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Entry {
    owner: u32,
    guest_type: Option<u32>,
    pub resource: u32,
    pub owned: bool,
}

impl Handles {
    pub fn insert(&mut self, table: HandleTable, resource: u32, owned: bool) -> Result<u32> {
        let position = self
            .free
            .pop()
            .map_or(self.entries.len(), |free| free as usize);
        if position >= self.entries.len() {
            ensure!(position < MAX_HANDLES, Exceeded::Handles);
            self.entries.resize(position + 1, None);
        }
        self.entries[position] = Some(Entry {
            owner: table.owner,
            guest_type: table.guest_type,
            resource,
            owned,
        });
        self.borrows = self.borrows.wrapping_add(u32::from(!owned));
        Ok(position as u32 + 1)
    }

    pub fn get(&self, table: HandleTable, handle: u32) -> Result<Entry> {
        (self
            .entries
            .get((handle as usize).wrapping_sub(1))
            .copied()
            .flatten())
        .filter(|entry| (entry.owner, entry.guest_type) == (table.owner, table.guest_type))
        .with_context(|| format!("the guest used handle {handle}, which it does not hold"))
    }

    pub fn remove(&mut self, table: HandleTable, handle: u32) -> Result<Entry> {
        let entry = self.get(table, handle)?;
        self.entries[handle as usize - 1] = None;
        self.free.push(handle - 1);
        self.borrows = self.borrows.wrapping_sub(u32::from(!entry.owned));
        Ok(entry)
    }

    pub fn take_owned(&mut self, table: HandleTable, handle: u32) -> Result<u32> {
        let entry = self.remove(table, handle)?;
        ensure!(
            entry.owned,
            "the guest gave away handle {handle}, which it had only borrowed"
        );
        Ok(entry.resource)
    }

    pub fn enter_call(&mut self) {
        self.calls.push(self.borrows);
    }

    pub fn exit_call(&mut self) -> Result<()> {
        ensure!(
            self.calls.pop() == Some(self.borrows),
            "a component kept a handle that it had borrowed"
        );
        Ok(())
    }
}
