//! A run's private folder, as data that is saved with it.
//!
//! No path that a guest names reaches the operating system, so there is nothing to
//! escape from, nothing lies on a node's disk in clear, and a slice that does not
//! commit leaves no trace. Names and sizes are in the snapshot's root. Contents are
//! stored pieces, read when first needed and written when they change.

mod content;
mod paths;

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

pub use self::content::Changes;
use self::content::{Block, BlockKey};
pub use self::paths::Place;
use super::wasi::clocks::Datetime;
use super::wasi::filesystem::ErrorCode;
use crate::limits;

/// Never used twice in a run, so it serves as an inode number.
pub type NodeId = u64;
pub const ROOT: NodeId = 0;

#[derive(Serialize, Deserialize)]
pub struct Scratch {
    nodes: BTreeMap<NodeId, Node>,
    last_node: NodeId,
    /// Names in all folders, and the sizes of all files.
    entries: usize,
    bytes: u64,
    #[serde(skip)]
    blocks: HashMap<BlockKey, Block>,
    #[serde(skip)]
    removed: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Node {
    pub content: Content,
    pub links: u32,
    opens: u32,
    pub accessed: Option<Datetime>,
    pub modified: Option<Datetime>,
}

#[derive(Serialize, Deserialize)]
pub enum Content {
    /// A block with no piece is zeros.
    File {
        size: u64,
        pieces: BTreeMap<u32, u64>,
    },
    Folder {
        parent: NodeId,
        entries: BTreeMap<String, NodeId>,
    },
    Link(String),
}

impl Content {
    pub fn file() -> Self {
        Self::File {
            size: 0,
            pieces: BTreeMap::new(),
        }
    }

    pub fn folder(parent: NodeId) -> Self {
        Self::Folder {
            parent,
            entries: BTreeMap::new(),
        }
    }
}

impl Node {
    fn new(content: Content, links: u32, now: Option<Datetime>) -> Self {
        Self {
            content,
            links,
            opens: 0,
            accessed: now,
            modified: now,
        }
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self {
            nodes: BTreeMap::from([(ROOT, Node::new(Content::folder(ROOT), 1, None))]),
            last_node: ROOT,
            entries: 0,
            bytes: 0,
            blocks: HashMap::new(),
            removed: Vec::new(),
        }
    }
}

impl Scratch {
    /// Every id in use is open or linked, and so is there.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[&id]
    }

    pub fn node_mut(&mut self, id: NodeId) -> &mut Node {
        self.nodes.get_mut(&id).expect("it is open or linked")
    }

    pub fn entries(&self, folder: NodeId) -> Result<&BTreeMap<String, NodeId>, ErrorCode> {
        match &self.node(folder).content {
            Content::Folder { entries, .. } => Ok(entries),
            _ => Err(ErrorCode::NotDirectory),
        }
    }

    pub fn is_folder(&self, id: NodeId) -> bool {
        self.entries(id).is_ok()
    }

    pub fn open(&mut self, id: NodeId) {
        self.node_mut(id).opens += 1;
    }

    pub fn close(&mut self, id: NodeId) {
        self.node_mut(id).opens -= 1;
        self.free_if_unused(id);
    }

    pub fn create(
        &mut self,
        place: &Place,
        content: Content,
        now: Datetime,
    ) -> Result<NodeId, ErrorCode> {
        self.check_vacant(place)?;
        self.last_node += 1;
        self.nodes
            .insert(self.last_node, Node::new(content, 0, Some(now)));
        self.set_entry(place, Some(self.last_node), now);
        Ok(self.last_node)
    }

    pub fn link(&mut self, place: &Place, node: NodeId, now: Datetime) -> Result<(), ErrorCode> {
        self.check_vacant(place)?;
        if self.is_folder(node) {
            return Err(ErrorCode::NotPermitted);
        }
        self.set_entry(place, Some(node), now);
        Ok(())
    }

    pub fn remove(&mut self, place: &Place, folder: bool, now: Datetime) -> Result<(), ErrorCode> {
        self.check_removable(place, folder)?;
        self.set_entry(place, None, now);
        Ok(())
    }

    pub fn rename(&mut self, from: &Place, to: &Place, now: Datetime) -> Result<(), ErrorCode> {
        let node = from.existing()?;
        if from.name.is_none() || to.name.is_none() {
            return Err(ErrorCode::Busy);
        }
        if to.node == Some(node) {
            return Ok(());
        }
        if self.ancestors(to.folder).any(|ancestor| ancestor == node) {
            return Err(ErrorCode::Invalid);
        }
        match to.node {
            Some(above) if self.ancestors(from.folder).any(|folder| folder == above) => {
                return Err(ErrorCode::NotEmpty);
            }
            Some(_) => self.check_removable(to, self.is_folder(node))?,
            None if to.wants_folder && !self.is_folder(node) => {
                return Err(ErrorCode::NotDirectory);
            }
            None => {}
        }
        self.set_entry(to, Some(node), now);
        self.set_entry(from, None, now);
        if let Content::Folder { parent, .. } = &mut self.node_mut(node).content {
            *parent = to.folder;
        }
        Ok(())
    }

    /// From a linked folder up to the root.
    fn ancestors(&self, folder: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(folder), |&id| match self.node(id).content {
            Content::Folder { parent, .. } if id != ROOT => Some(parent),
            _ => None,
        })
    }

    fn check_vacant(&self, place: &Place) -> Result<(), ErrorCode> {
        match place.node {
            Some(_) => Err(ErrorCode::Exist),
            None if self.entries >= limits::SCRATCH_ENTRIES => Err(ErrorCode::Quota),
            None => Ok(()),
        }
    }

    fn check_removable(&self, place: &Place, as_folder: bool) -> Result<(), ErrorCode> {
        match (self.entries(place.existing()?), as_folder) {
            (Ok(_), false) => Err(ErrorCode::IsDirectory),
            (Err(not_folder), true) => Err(not_folder),
            (Ok(_), true) if place.name.is_none() => Err(ErrorCode::Invalid),
            (Ok(entries), true) if !entries.is_empty() => Err(ErrorCode::NotEmpty),
            _ => Ok(()),
        }
    }

    fn set_entry(&mut self, place: &Place, node: Option<NodeId>, now: Datetime) {
        let folder = self.node_mut(place.folder);
        folder.modified = Some(now);
        let (Content::Folder { entries, .. }, Some(name)) = (&mut folder.content, &place.name)
        else {
            unreachable!("a place that is vacant or removable has a name in a folder");
        };
        let replaced = match node {
            Some(node) => entries.insert(name.clone(), node),
            None => entries.remove(name),
        };
        if let Some(node) = node {
            self.entries += 1;
            self.node_mut(node).links += 1;
        }
        if let Some(replaced) = replaced {
            self.entries -= 1;
            self.node_mut(replaced).links -= 1;
            self.free_if_unused(replaced);
        }
    }

    fn free_if_unused(&mut self, id: NodeId) {
        if let Node {
            links: 0, opens: 0, ..
        } = self.node(id)
        {
            self.drop_blocks(id, 0);
            self.bytes -= self.size(id);
            self.nodes.remove(&id);
        }
    }
}
