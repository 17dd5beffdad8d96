//! Where a run keeps its values, so that a park writes only what is new and a resume reads only
//! what it uses. A small value lies in the root, and any other in pieces that are written once.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::stop::{Flow, Stop};
use crate::guest::Stored;
use crate::keys::Sealed;
use crate::template::{Value, from_json};
use crate::{Code, Json, limits};

const INLINE_BYTES: usize = 256;
/// What a scope, or a loop's results, may have in the root.
const FRESH_BYTES: usize = 1 << 10;
/// An object larger than this is kept by its fields, and a list is read this much at a time.
pub const PIECE_BYTES: usize = 4 << 10;
const SPLIT_FIELDS: usize = 64;
const SPLIT_DEPTH: usize = 4;
const CACHED_BYTES: usize = 48 << 20;
/// About how much more a value takes once it is parsed.
const PARSED_FACTOR: usize = 8;

/// JSON text, or where it lies. It owns its pieces.
#[derive(Clone, Serialize, Deserialize)]
pub enum Cell {
    Inline(String),
    Piece(u64),
    /// The piece is a map of cells.
    Fields(u64),
}

/// Cells by number.
#[derive(Default, Serialize, Deserialize)]
pub struct Scope {
    fresh: BTreeMap<usize, Cell>,
    /// A piece with the others.
    older: Option<u64>,
}

/// The items that a loop has yet to begin, one a line.
#[derive(Serialize, Deserialize)]
pub struct Queue {
    lines: Cell,
    offset: usize,
    later: Range<u64>,
}

/// Results with their positions, one a line. A piece's first line names the piece before it.
#[derive(Default, Serialize, Deserialize)]
pub struct Collected {
    lines: String,
    earlier: Option<u64>,
    bytes: usize,
}

pub struct Values {
    stored: Stored,
    next_piece: u64,
    added: BTreeMap<u64, Arc<str>>,
    added_bytes: usize,
    removed: Vec<u64>,
    cache: HashMap<u64, (Arc<str>, Option<Value>)>,
    cached_bytes: usize,
}

impl Values {
    pub fn new(stored: Stored, next_piece: u64) -> Self {
        Self {
            stored,
            next_piece,
            added: BTreeMap::new(),
            added_bytes: 0,
            removed: Vec::new(),
            cache: HashMap::new(),
            cached_bytes: 0,
        }
    }

    pub fn next_piece(&self) -> u64 {
        self.next_piece
    }

    pub fn unsaved_bytes(&self) -> usize {
        self.added_bytes
    }

    pub fn resident_bytes(&self) -> usize {
        self.cached_bytes * PARSED_FACTOR
    }

    pub fn take_changes(&mut self) -> (Vec<(u64, Vec<u8>)>, Vec<u64>) {
        let seal = |(id, text): (u64, Arc<str>)| {
            (id, self.stored.seal(Sealed::Piece(id), text.as_bytes()))
        };
        let added = std::mem::take(&mut self.added)
            .into_iter()
            .map(seal)
            .collect();
        self.added_bytes = 0;
        (added, std::mem::take(&mut self.removed))
    }

    fn write(&mut self, text: &str) -> u64 {
        self.added.insert(self.next_piece, text.into());
        self.added_bytes += text.len();
        self.next_piece += 1;
        self.next_piece - 1
    }

    fn read(&mut self, id: u64) -> Flow<Arc<str>> {
        if let Some((text, _)) = self.cache.get(&id) {
            return Ok(text.clone());
        }
        let text: Arc<str> = match self.added.get(&id) {
            Some(text) => text.clone(),
            None => str::from_utf8(&self.stored.piece(id)?)
                .map_err(damaged)?
                .into(),
        };
        if self.cached_bytes + text.len() > CACHED_BYTES {
            (self.cache, self.cached_bytes) = (HashMap::new(), 0);
        }
        self.cached_bytes += text.len();
        self.cache.insert(id, (text.clone(), None));
        Ok(text)
    }

    fn index<K: Ord + DeserializeOwned>(&mut self, id: u64) -> Flow<BTreeMap<K, Cell>> {
        serde_json::from_str(&self.read(id)?).map_err(damaged)
    }

    fn remove(&mut self, id: u64) {
        self.cached_bytes -= self.cache.remove(&id).map_or(0, |(text, _)| text.len());
        match self.added.remove(&id) {
            Some(text) => self.added_bytes -= text.len(),
            None => self.removed.push(id),
        }
    }

    pub fn put(&mut self, json: &str) -> Cell {
        self.split(json, SPLIT_DEPTH)
    }

    fn split(&mut self, json: &str, depth: usize) -> Cell {
        if json.len() <= INLINE_BYTES {
            return Cell::Inline(json.to_owned());
        }
        if depth > 0
            && json.len() > PIECE_BYTES
            && let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json)
            && fields.len() <= SPLIT_FIELDS
        {
            let cells = fields
                .into_iter()
                .map(|(name, it)| (name, self.split(it.get(), depth - 1)));
            let index = Json::of(&cells.collect::<BTreeMap<_, _>>());
            return Cell::Fields(self.write(index.as_str()));
        }
        Cell::Piece(self.write(json))
    }

    /// At least as much of its value as these paths lead to.
    pub fn get(&mut self, cell: &Cell, paths: &[&[String]]) -> Flow<Value> {
        match cell {
            Cell::Inline(json) => from_json(json).map_err(Stop::invalid),
            Cell::Piece(id) => {
                let text = self.read(*id)?;
                let parsed = &mut self.cache.get_mut(id).expect("it was just read").1;
                if parsed.is_none() {
                    *parsed = Some(from_json(&text).map_err(Stop::invalid)?);
                }
                Ok(parsed.clone().unwrap_or_default())
            }
            Cell::Fields(id) => {
                let mut fields = Vec::new();
                for (name, cell) in self.index::<String>(*id)? {
                    let paths = below(paths, &name);
                    if !paths.is_empty() {
                        fields.push((name, self.get(&cell, &paths)?));
                    }
                }
                Ok(Value::from_pairs(fields))
            }
        }
    }

    pub fn free(&mut self, cell: Cell) -> Flow<()> {
        match cell {
            Cell::Inline(_) => {}
            Cell::Piece(id) => self.remove(id),
            Cell::Fields(id) => {
                self.index::<String>(id)?
                    .into_values()
                    .try_for_each(|cell| self.free(cell))?;
                self.remove(id);
            }
        }
        Ok(())
    }
}

/// What is left of the paths that go through this field. An empty one goes through all.
pub fn below<'a>(paths: &[&'a [String]], field: &str) -> Vec<&'a [String]> {
    let rest = |path: &&'a [String]| match path.split_first() {
        Some((first, rest)) => (first == field).then_some(rest),
        None => Some(*path),
    };
    paths.iter().filter_map(rest).collect()
}

fn damaged(cause: impl ToString) -> Stop {
    Code::DamagedData.error(cause).into()
}

impl Scope {
    pub fn get(&self, number: usize, values: &mut Values) -> Flow<Option<Cell>> {
        Ok(match (self.fresh.get(&number), self.older) {
            (None, Some(older)) => values.index::<usize>(older)?.remove(&number),
            (fresh, _) => fresh.cloned(),
        })
    }

    pub fn set(&mut self, number: usize, json: &str, values: &mut Values) -> Flow<()> {
        if let Some(replaced) = self.fresh.insert(number, values.put(json)) {
            values.free(replaced)?;
        }
        let bytes = |cell: &Cell| {
            16 + if let Cell::Inline(json) = cell {
                json.len()
            } else {
                0
            }
        };
        if self.fresh.values().map(bytes).sum::<usize>() <= FRESH_BYTES {
            return Ok(());
        }
        let mut older = self.take_older(values)?;
        for (number, cell) in std::mem::take(&mut self.fresh) {
            let cell = match cell {
                Cell::Inline(json) if json.len() > 16 => Cell::Piece(values.write(&json)),
                cell => cell,
            };
            older
                .insert(number, cell)
                .map_or(Ok(()), |replaced| values.free(replaced))?;
        }
        self.older = Some(values.write(Json::of(&older).as_str()));
        Ok(())
    }

    fn take_older(&mut self, values: &mut Values) -> Flow<BTreeMap<usize, Cell>> {
        let Some(id) = self.older.take() else {
            return Ok(BTreeMap::new());
        };
        values.index(id).inspect(|_| values.remove(id))
    }

    pub fn free(mut self, values: &mut Values) -> Flow<()> {
        let older = self.take_older(values)?;
        older
            .into_values()
            .chain(self.fresh.into_values())
            .try_for_each(|cell| values.free(cell))
    }
}

impl Queue {
    /// Each item is JSON on one line.
    pub fn new(items: impl Iterator<Item = Flow<String>>, values: &mut Values) -> Flow<Self> {
        let (mut chunks, mut bytes) = (vec![String::new()], 0);
        for item in items {
            let (item, chunk) = (item?, chunks.last_mut().expect("there is one"));
            bytes += item.len() + 1;
            limits::check_bytes(bytes, limits::JSON_BYTES, "the list")?;
            chunk.extend([&item, "\n"]);
            if chunk.len() >= PIECE_BYTES {
                chunks.push(String::new());
            }
        }
        let (lines, start) = (values.split(&chunks[0], 0), values.next_piece);
        chunks[1..].iter().for_each(|chunk| _ = values.write(chunk));
        Ok(Self {
            lines,
            offset: 0,
            later: start..values.next_piece,
        })
    }

    /// There must be one.
    pub fn pop(&mut self, values: &mut Values) -> Flow<Cell> {
        let lines = match &self.lines {
            Cell::Inline(lines) => lines.as_str().into(),
            Cell::Piece(id) | Cell::Fields(id) => values.read(*id)?,
        };
        let item = lines[self.offset..].split('\n').next().unwrap_or_default();
        self.offset += item.len() + 1;
        if self.offset == lines.len()
            && let Some(next) = self.later.next()
        {
            values.free(std::mem::replace(&mut self.lines, Cell::Piece(next)))?;
            self.offset = 0;
        }
        Ok(values.put(item))
    }

    pub fn free(self, values: &mut Values) -> Flow<()> {
        self.later.for_each(|id| values.remove(id));
        values.free(self.lines)
    }
}

impl Collected {
    pub fn add(&mut self, position: usize, json: &str, values: &mut Values) -> Flow<()> {
        self.bytes += json.len() + 1;
        limits::check_bytes(self.bytes, limits::JSON_BYTES, "what the loop collects")?;
        self.lines += &format!("{position} {json}\n");
        if self.lines.len() > FRESH_BYTES {
            let earlier = self.earlier.map(|id| id.to_string()).unwrap_or_default();
            self.earlier =
                Some(values.write(&format!("{earlier}\n{}", std::mem::take(&mut self.lines))));
        }
        Ok(())
    }

    /// Frees its pieces, and gives the list in the order of the positions.
    pub fn take(&mut self, values: &mut Values) -> Flow<String> {
        let Self {
            mut lines,
            mut earlier,
            ..
        } = std::mem::take(self);
        while let Some(id) = earlier {
            let text = values.read(id)?;
            let (first, rest) = text.split_once('\n').unwrap_or_default();
            lines += rest;
            earlier = first.parse().ok();
            values.remove(id);
        }
        let split = lines.split('\n').filter_map(|line| line.split_once(' '));
        let mut items: Vec<_> = split
            .map(|(at, json)| (at.parse::<usize>().ok(), json))
            .collect();
        items.sort_unstable();
        Ok(format!(
            "[{}]",
            Vec::from_iter(items.into_iter().map(|(_, json)| json)).join(",")
        ))
    }
}
