//! YAML as a tree that knows its positions. Scalars stay text, for each field to read by its type.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::rc::Rc;

use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle};

use super::mistake::{Mistakes, Position};
use crate::limits::{self, FILE_BYTES, FILE_DEPTH, FILE_VALUES};

pub struct Node {
    pub at: Position,
    pub content: Content,
}

pub enum Content {
    /// `plain` is false for one that is quoted, or is a block.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>),
}

#[derive(Clone)]
pub struct Entry {
    pub key: Rc<str>,
    pub at: Position,
    pub value: Rc<Node>,
}

/// With every alias counted as a copy.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, plain: true }
            if matches!(&text[..], "" | "~" | "null" | "Null" | "NULL"))
    }
}

/// UTF-8, or UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, Mistakes> {
    let mut decoded = Vec::new();
    let decoder = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    let read = decoder
        .take(FILE_BYTES as u64 + 1)
        .read_to_end(&mut decoded);
    read.map_err(|cause| Mistakes::one(Position::START, cause))?;
    limits::check_bytes(decoded.len(), FILE_BYTES, "the file")
        .map_err(|cause| Mistakes::one(Position::START, cause))?;
    String::from_utf8(decoded).map_err(|cause| {
        let good = String::from_utf8_lossy(&cause.as_bytes()[..cause.utf8_error().valid_up_to()]);
        let at = Position {
            line: good.split('\n').count(),
            column: good.chars().rev().take_while(|&it| it != '\n').count() + 1,
        };
        Mistakes::one(at, "this is not UTF-8; save the file as UTF-8")
    })
}

/// An error is one after which nothing more can be read. Others go to `mistakes`.
pub fn parse(text: &str, mistakes: &mut Mistakes) -> Result<Rc<Node>, Mistakes> {
    let mut builder = Builder {
        events: Parser::new_from_str(text).map(|event| match event {
            Ok((event, span)) => Ok((event, position(&span.start))),
            Err(error) => Err(not_yaml(text, position(error.marker()), &error.info())),
        }),
        anchors: HashMap::new(),
        size: Size::default(),
        mistakes,
    };
    let mut document = None;
    while let Some((event, at)) = builder.events.next().transpose()? {
        if !event.is_node() {
            continue;
        }
        let (node, _) = builder.node(event, at, 0)?;
        if !node.is_null() && document.replace(node).is_some() {
            return Err(Mistakes::one(
                at,
                "a second document starts here; give it a file of its own",
            ));
        }
    }
    document.ok_or_else(|| Mistakes::one(Position::START, "the file is empty"))
}

/// A no-break space, as comes with text that is copied from a page, looks like a space and is none.
fn not_yaml(text: &str, at: Position, cause: &str) -> Mistakes {
    let is_misplaced = |line: &str| {
        line.contains(":\u{a0}") || line.trim_start_matches([' ', '-']).starts_with('\u{a0}')
    };
    let advice = match text.lines().take(at.line).position(is_misplaced) {
        Some(line) => format!(
            "line {} has a no-break space; type a plain one in its place",
            line + 1
        ),
        None => {
            "check the indentation, and quote text that has `: ` or a template in it".to_owned()
        }
    };
    Mistakes::one(at, format!("this is not YAML: {cause}; {advice}"))
}

fn position(marker: &Marker) -> Position {
    Position {
        line: marker.line(),
        column: marker.col() + 1,
    }
}

/// A node, and how many levels it has below it.
type Built = (Rc<Node>, usize);

struct Builder<'a, Events> {
    events: Events,
    anchors: HashMap<usize, (Built, Size)>,
    size: Size,
    mistakes: &'a mut Mistakes,
}

impl<'text, Events> Builder<'_, Events>
where
    Events: Iterator<Item = Result<(Event<'text>, Position), Mistakes>>,
{
    fn node(&mut self, event: Event<'text>, at: Position, depth: usize) -> Result<Built, Mistakes> {
        let (before, anchor, mut height) = (self.size, event.anchor_id(), 0);
        if let Some(id) = event.alias_id() {
            let (built, size) = (self.anchors.get(&id).cloned())
                .ok_or_else(|| Mistakes::one(at, "an alias cannot be inside its own anchor"))?;
            return self.grow(size, depth + built.1, at).map(|()| built);
        }
        let bytes = event.scalar().map_or(0, |(text, _)| text.len());
        self.grow(Size { values: 1, bytes }, depth, at)?;
        let is_text = event
            .tag()
            .is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
        if event.tag().is_some() && !is_text {
            self.mistakes.add(
                at,
                "tags are not read; put text that starts with ! in quotes",
            );
        }
        let content = match event {
            Event::Scalar { value, style, .. } => Content::Scalar {
                text: match style {
                    ScalarStyle::Plain { implicit: true, .. } => String::new(),
                    _ => value.into_owned(),
                },
                plain: matches!(style, ScalarStyle::Plain { .. }) && !is_text,
            },
            Event::SequenceStart { .. } => {
                let mut items = Vec::new();
                while let Some(item) = self.child(depth, &mut height)? {
                    items.push(item);
                }
                Content::List(items)
            }
            _ => Content::Map(self.entries(at, depth, &mut height)?),
        };
        let built = (Rc::new(Node { at, content }), height);
        if let Some(anchor) = anchor {
            let size = Size {
                values: self.size.values - before.values,
                bytes: self.size.bytes - before.bytes,
            };
            self.anchors.insert(anchor, (built.clone(), size));
        }
        Ok(built)
    }

    /// None at the end of the list or map.
    fn child(&mut self, depth: usize, height: &mut usize) -> Result<Option<Rc<Node>>, Mistakes> {
        let Some((event, at)) = self
            .events
            .next()
            .transpose()?
            .filter(|(event, _)| event.is_node())
        else {
            return Ok(None);
        };
        let (node, below) = self.node(event, at, depth + 1)?;
        *height = (below + 1).max(*height);
        Ok(Some(node))
    }

    fn entries(
        &mut self,
        at: Position,
        depth: usize,
        height: &mut usize,
    ) -> Result<Vec<Entry>, Mistakes> {
        let (mut entries, mut merged, mut keys) = (Vec::new(), Vec::new(), HashSet::new());
        while let Some(key) = self.child(depth, height)? {
            let Content::Scalar { text, plain } = &key.content else {
                return Err(Mistakes::one(
                    at,
                    r#"YAML reads this as a map; put a template in quotes, as in "{{ input.id }}""#,
                ));
            };
            let Some(value) = self.child(depth, height)? else {
                break;
            };
            let name: Rc<str> = text.as_str().into();
            match &value.content {
                Content::List(maps) if *plain && text == "<<" => {
                    merged.extend(maps.iter().cloned())
                }
                _ if *plain && text == "<<" => merged.push(value),
                _ if keys.insert(name.clone()) => entries.push(Entry {
                    key: name,
                    at: key.at,
                    value,
                }),
                _ => self.mistakes.add(
                    key.at,
                    format!(
                        "the key {text:.80} is there twice; remove one, or start a new item with -"
                    ),
                ),
            }
        }
        for map in merged {
            match &map.content {
                Content::Map(more) => {
                    entries.extend(
                        more.iter()
                            .filter(|it| keys.insert(it.key.clone()))
                            .cloned(),
                    );
                }
                _ => self
                    .mistakes
                    .add(map.at, "<< merges maps, and this is not one"),
            }
        }
        Ok(entries)
    }

    fn grow(&mut self, by: Size, depth: usize, at: Position) -> Result<(), Mistakes> {
        self.size.values += by.values;
        self.size.bytes += by.bytes;
        let problem = if depth > FILE_DEPTH {
            format!("this is nested more than {FILE_DEPTH} deep")
        } else if self.size.values > FILE_VALUES || self.size.bytes > FILE_BYTES {
            format!(
                "with its aliases expanded, the file has more than {FILE_VALUES} values or {} MiB",
                FILE_BYTES >> 20
            )
        } else {
            return Ok(());
        };
        Err(Mistakes::one(at, problem))
    }
}
