//! What a rewritten module and the runtime agree on.
//!
//! Rewritten modules are stored for as long as a run needs them, so all in this
//! file is a stored format. Change it only together with [`FORMAT`].

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

const FORMAT: u8 = 1;
pub const SECTION: &str = "hibernal:layout";

/// Import modules: the runtime's own functions, and the host's by position in [`Layout::imports`].
pub const BUILTIN_MODULE: &str = "builtin";
pub const HOST_MODULE: &str = "host";

/// Functions share a `resume` export with their neighbours, this many at a time.
pub const RESUME_GROUP: u32 = 256;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    pub imports: Vec<Import>,
    pub exports: Vec<Function>,
    pub handle_tables: Vec<HandleTable>,
    pub memories: u32,
    /// The globals and tables that code can change.
    pub mutable_globals: Vec<u32>,
    pub mutable_tables: Vec<u32>,
    /// Runs the start functions.
    pub init: Option<u32>,
    /// Drops again the segments that had been dropped before a save.
    pub redrop: Option<u32>,
    /// Zero while running. One while unwinding. A site's number, from one, while rewinding.
    pub state: u32,
    /// The `i64` globals that carry a frame's live values.
    pub slots: Vec<u32>,
    /// The first of the `i64` globals that carry results to the next frame.
    pub result: u32,
    /// For each group of functions, the one that re-enters them.
    pub resumers: Vec<Option<u32>>,
    /// Holds every function that a reference can name. Its positions are what is saved.
    pub reference_table: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Import {
    pub function: Function,
    pub may_park: bool,
}

/// A function at the component's edge, with its canonical options.
#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    /// Such as `wasi:io/poll@0.2`: versions that are compatible are written alike.
    pub interface: String,
    pub name: String,
    /// As [`crate::abi::signature`] writes it.
    pub signature: String,
    pub index: u32,
    pub memory: Option<u32>,
    pub realloc: Option<u32>,
    /// The component instance whose handles it uses.
    pub owner: u32,
}

impl Function {
    pub fn full_name(&self) -> String {
        match self.interface.as_str() {
            "" => self.name.clone(),
            interface => format!("{interface}#{}", self.name),
        }
    }
}

/// One component instance's view of one resource type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct HandleTable {
    pub owner: u32,
    /// None for the host's resources, whose types the host tells apart.
    pub guest_type: Option<u32>,
    pub defined_by_owner: bool,
}

/// The runtime's own functions, which are the module's first imports, in this order.
#[derive(Debug, Clone, Copy)]
pub enum Builtin {
    SaveFrame,
    ReferenceId,
    HandleNew,
    HandleRep,
    HandleDrop,
    TransferOwn,
    TransferBorrow,
    EnterCall,
    ExitCall,
    CheckUtf8,
    Trap,
}

impl Builtin {
    pub const ALL: [Self; 11] = [
        Self::SaveFrame,
        Self::ReferenceId,
        Self::HandleNew,
        Self::HandleRep,
        Self::HandleDrop,
        Self::TransferOwn,
        Self::TransferBorrow,
        Self::EnterCall,
        Self::ExitCall,
        Self::CheckUtf8,
        Self::Trap,
    ];

    pub fn name(self) -> String {
        (self as u32).to_string()
    }
}

/// What a function tells the runtime about itself as it unwinds.
#[derive(Debug, Clone, Copy)]
pub struct SiteTag {
    pub site: u32,
    /// Whether the site is inside a `try_table`.
    pub catches: bool,
    pub slots: u32,
}

impl SiteTag {
    pub const MAX_SLOTS: usize = (1 << 12) - 1;
    pub const MAX_SITES: usize = (1 << 19) - 1;

    pub fn pack(self) -> u32 {
        self.site << 13 | u32::from(self.catches) << 12 | self.slots
    }

    pub fn unpack(tag: u32) -> Self {
        Self {
            site: tag >> 13,
            catches: tag >> 12 & 1 == 1,
            slots: tag & Self::MAX_SLOTS as u32,
        }
    }
}

/// Items are exported under their kind's letter and their index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Function(u32),
    Global(u32),
    Table(u32),
    Memory(u32),
}

impl Item {
    pub fn export_name(self) -> String {
        match self {
            Self::Function(index) => format!("f{index}"),
            Self::Global(index) => format!("g{index}"),
            Self::Table(index) => format!("t{index}"),
            Self::Memory(index) => format!("m{index}"),
        }
    }
}

impl Layout {
    /// All that the runtime reaches into the module for.
    pub fn items(&self) -> std::collections::BTreeSet<Item> {
        let edge = self.imports.iter().map(|import| &import.function);
        let functions = (edge.chain(&self.exports).filter_map(|f| f.realloc))
            .chain(self.exports.iter().map(|export| export.index))
            .chain(self.resumers.iter().flatten().copied())
            .chain(self.init)
            .chain(self.redrop);
        let globals = (self.mutable_globals.iter().chain(&self.slots).copied())
            .chain([self.state, self.result]);
        let tables = self.mutable_tables.iter().copied();
        (functions.map(Item::Function))
            .chain(globals.map(Item::Global))
            .chain(tables.chain(self.reference_table).map(Item::Table))
            .chain((0..self.memories).map(Item::Memory))
            .collect()
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_extend(self, vec![FORMAT]).expect("a layout always serialises")
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        match bytes.split_first() {
            Some((&FORMAT, rest)) => Ok(postcard::from_bytes(rest)?),
            _ => bail!("the program was written by a newer release"),
        }
    }
}
