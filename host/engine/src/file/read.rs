//! Reads YAML by a shape. It goes on after a mistake, so that all are reported at once.

use std::rc::Rc;

use super::format::STEP;
use super::mistake::{Mistakes, Position};
use super::shape::{Key, Object, Shape};
use super::tree::{Arg, Is, Kind, Step};
use super::yaml::{self, Content, Entry, Node};
use crate::expression::Expression;
use crate::limits::{FILE_STEPS, FILE_TEMPLATES};
use crate::suggest::suggestion;
use crate::template::{Form, Template, Value, from_json, has_tags, lone_expression};

/// Words from other tools, and ours for them.
const SYNONYMS: [(&str, &str); 12] = [
    ("condition", "if"),
    ("delay", "wait"),
    ("duration", "for"),
    ("loop", "for_each"),
    ("on", "trigger"),
    ("payload", "data"),
    ("plugin", "run"),
    ("sleep", "wait"),
    ("steps", "do"),
    ("input", "with"),
    ("uses", "run"),
    ("when", "if"),
];

struct Reader {
    mistakes: Mistakes,
    steps: usize,
    templates: usize,
    is_literal: bool,
}

/// The mistakes are those that left the rest readable.
pub fn read(text: &str, shape: &'static Shape) -> Result<(Arg, Mistakes), Mistakes> {
    let mut reader = Reader {
        mistakes: Mistakes::default(),
        steps: 0,
        templates: 0,
        is_literal: false,
    };
    let node = yaml::parse(text, &mut reader.mistakes)?;
    Ok((reader.arg(&node, shape), reader.mistakes))
}

impl Reader {
    fn arg(&mut self, node: &Rc<Node>, shape: &'static Shape) -> Arg {
        let is = self.read(node, shape).unwrap_or_else(|problem| {
            self.mistakes.add(node.at, problem);
            Is::Value(().into())
        });
        Arg { at: node.at, is }
    }

    fn read(&mut self, node: &Rc<Node>, shape: &'static Shape) -> Result<Is, String> {
        let one = std::slice::from_ref(node);
        Ok(match (shape, &node.content) {
            (Shape::Literal(inner), _) => {
                let was_literal = std::mem::replace(&mut self.is_literal, true);
                let read = self.read(node, inner);
                self.is_literal = was_literal;
                read?
            }
            (Shape::Steps, Content::List(steps)) => self.steps(steps),
            (Shape::Steps, Content::Map(_)) => self.steps(one),
            (Shape::Object(object), Content::Map(entries)) => self.object(node.at, entries, object),
            (Shape::Object(object), _) if node.is_null() && object.kinds.is_empty() => {
                self.object(node.at, &[], object)
            }
            (
                Shape::Object(
                    object @ Object {
                        short: Some(key), ..
                    },
                ),
                Content::Scalar { .. },
            ) => {
                let entry = Entry {
                    key: (*key).into(),
                    at: node.at,
                    value: node.clone(),
                };
                self.object(node.at, &[entry], object)
            }
            (Shape::List(item), Content::List(items)) => self.list(items, item),
            (Shape::Data | Shape::Items, Content::List(items)) => self.list(items, &Shape::Data),
            (Shape::List(item), Content::Scalar { text, .. })
                if !matches!(item, Shape::Object(_))
                    && !self.is_literal
                    && lone_expression(text).is_some() =>
            {
                self.scalar(text, false, shape)?
            }
            (Shape::List(item), _) => self.list(one, item),
            (Shape::Data, Content::Map(entries)) => self.map(entries, &Shape::Data),
            (Shape::Map(check, item), Content::Map(entries)) => {
                for entry in entries {
                    check(&entry.key).unwrap_or_else(|error| self.mistakes.add(entry.at, error));
                }
                self.map(entries, item)
            }
            (Shape::Data, _) if node.is_null() => Is::Value(().into()),
            (_, Content::Scalar { text, plain }) => self.scalar(text, *plain, shape)?,
            (_, Content::List(_)) => {
                return Err(format!("this takes {}, not a list", shape.describe()));
            }
            (_, Content::Map(_)) => {
                return Err(format!(
                    "this takes {}, not a map; put text that has `: ` in it in quotes",
                    shape.describe()
                ));
            }
        })
    }

    fn list(&mut self, items: &[Rc<Node>], shape: &'static Shape) -> Is {
        Is::List(items.iter().map(|item| self.arg(item, shape)).collect())
    }

    fn map(&mut self, entries: &[Entry], shape: &'static Shape) -> Is {
        let entry = |it: &Entry| (it.key.to_string(), self.arg(&it.value, shape));
        Is::Map(entries.iter().map(entry).collect())
    }

    fn scalar(&mut self, text: &str, plain: bool, shape: &'static Shape) -> Result<Is, String> {
        let expression = lone_expression(text);
        let (source, form) = match shape {
            Shape::Filter(names) => {
                let source = expression.unwrap_or(text).trim();
                let checked = source
                    .parse()
                    .and_then(|it: Expression| it.check_names(names));
                return checked
                    .map(|()| Is::Value(source.into()))
                    .map_err(|error| error.message);
            }
            Shape::Condition | Shape::Items if expression.is_none() && has_tags(text) => {
                return Err(
                    "this takes one expression; put all of it in one {{ }}, or use none".into(),
                );
            }
            Shape::Condition if matches!(&text.to_lowercase()[..], "yes" | "no" | "on" | "off") => {
                return Shape::Flag.fit(text.into()).map(Is::Value);
            }
            Shape::Condition | Shape::Items => (expression.unwrap_or(text), Form::Expression),
            _ if self.is_literal || !has_tags(text) => {
                return literal(text, plain, shape).map(Is::Value);
            }
            Shape::Object(_) | Shape::Steps => {
                return Err(format!(
                    "this takes {}, and no template can stand for those",
                    shape.describe()
                ));
            }
            Shape::Escaped(form, _) => (text, *form),
            _ => expression.map_or((text, Form::Text), |source| (source, Form::Expression)),
        };
        self.templates += 1;
        if self.templates > FILE_TEMPLATES {
            return Err(format!("a file can have {FILE_TEMPLATES} templates"));
        }
        Ok(Is::Template(
            Box::new(Template::compile(source, form)?),
            shape,
        ))
    }

    fn steps(&mut self, nodes: &[Rc<Node>]) -> Is {
        let mut steps = Vec::new();
        for node in nodes {
            let number = self.steps;
            self.steps += 1;
            if number >= FILE_STEPS {
                self.mistakes
                    .add(node.at, format!("a file can have {FILE_STEPS} steps"));
                break;
            }
            let args = self.arg(node, &STEP);
            let word = args.entries().first().map_or("", |(key, _)| key);
            let kind = word.parse().unwrap_or(Kind::Mistaken);
            let word = if kind == Kind::Then { "if" } else { word };
            let id = args
                .text_of("id")
                .map_or_else(|| format!("{word}-{}", number + 1).into(), Into::into);
            steps.push(Step {
                id,
                number,
                kind,
                args,
            });
        }
        Is::Steps(steps)
    }

    fn object(&mut self, at: Position, entries: &[Entry], object: &'static Object) -> Is {
        let kinds = self.kinds(entries, object);
        let beside = || kinds.iter().flat_map(|kind| kind.beside);
        let allowed = || kinds.iter().copied().chain(object.keys).chain(beside());
        let (mut read, mut meant) = (Vec::new(), false);
        for entry in entries {
            let Some(key) = allowed().find(|key| key.name == &*entry.key) else {
                meant = true;
                self.mistakes
                    .add_with(entry.at, || unknown(&entry.key, object, &kinds));
                continue;
            };
            let is_kind = kinds.first().is_some_and(|kind| kind.name == key.name);
            let arg = match key.shape {
                _ if !entry.value.is_null() => self.arg(&entry.value, key.shape),
                // `until:` is now and `for:` one second, as when a template gives nothing.
                Shape::Text(_) if is_kind && matches!(key.name, "until" | "for") => Arg {
                    at: entry.at,
                    is: Is::Value(().into()),
                },
                Shape::Data | Shape::Object(_) => self.arg(&entry.value, key.shape),
                _ if is_kind || key.required => {
                    self.mistakes.add(
                        entry.at,
                        format!("{} is empty; give it {}", key.name, key.shape.describe()),
                    );
                    Arg {
                        at: entry.at,
                        is: Is::Value(().into()),
                    }
                }
                _ => continue,
            };
            read.insert(
                if is_kind { 0 } else { read.len() },
                (key.name.to_owned(), arg),
            );
        }
        let has = |key: &Key| entries.iter().any(|entry| &*entry.key == key.name);
        // An unknown key is most likely the missing one, misspelt.
        for key in allowed().filter(|key| key.required && !has(key) && !meant) {
            let whose = kinds.first().map_or(object.what, |kind| kind.name);
            self.mistakes.add(
                at,
                format!("{whose} needs the key {}: {}", key.name, key.about),
            );
        }
        if kinds.is_empty() && !object.kinds.is_empty() && !meant {
            let names = Vec::from_iter(object.kinds.iter().map(|kind| kind.name)).join(", ");
            self.mistakes
                .add(at, format!("{} needs one of {names}", object.what));
        }
        Is::Map(read)
    }

    /// One, unless there is a mistake. A key that can stand beside another kind is no kind then.
    fn kinds(&mut self, entries: &[Entry], object: &'static Object) -> Vec<&'static Key> {
        let kind = |entry: &Entry| {
            Some((
                entry.at,
                object.kinds.iter().find(|kind| kind.name == &*entry.key)?,
            ))
        };
        let all: Vec<_> = entries.iter().filter_map(kind).collect();
        let is_beside =
            |name| (all.iter()).any(|(_, other)| other.beside.iter().any(|key| key.name == name));
        let kinds: Vec<_> = all
            .iter()
            .filter(|(_, kind)| !is_beside(kind.name))
            .collect();
        if let [(_, first), (at, second), ..] = kinds[..] {
            let remedy = match object.what {
                "a wait" => "put them in a list under any or all, or in two steps",
                _ => "start the second with a - of its own",
            };
            let (what, first, second) = (object.what, first.name, second.name);
            self.mistakes.add(
                *at,
                format!("{what} is of one kind, and this has both {first} and {second}; {remedy}"),
            );
        }
        kinds.iter().map(|(_, kind)| *kind).collect()
    }
}

fn unknown(key: &str, object: &Object, kinds: &[&Key]) -> String {
    let is_beside = |kind: &&Key| kind.beside.iter().any(|it| it.name == key);
    let owners: Vec<_> = object
        .kinds
        .iter()
        .filter(is_beside)
        .map(|kind| kind.name)
        .collect();
    let inner = kinds.first().filter(|kind| match kind.shape {
        Shape::Object(inner) => {
            let beside = inner.kinds.iter().flat_map(|kind| kind.beside);
            inner
                .keys
                .iter()
                .chain(inner.kinds)
                .chain(beside)
                .any(|it| it.name == key)
        }
        _ => false,
    });
    if let Some(kind) = inner {
        return format!(
            "{key} belongs inside {}; indent it, or move it into the braces",
            kind.name
        );
    }
    if !owners.is_empty() {
        return format!("{key} goes only with {}", owners.join(" or "));
    }
    let known: Vec<_> = match kinds {
        [] => object
            .kinds
            .iter()
            .chain(object.keys)
            .map(|it| it.name)
            .collect(),
        _ => kinds
            .iter()
            .flat_map(|kind| kind.beside)
            .chain(object.keys)
            .map(|it| it.name)
            .collect(),
    };
    let synonym = SYNONYMS
        .iter()
        .find(|(theirs, ours)| *theirs == key && known.contains(ours));
    let advice = suggestion(synonym.map_or(key, |(_, ours)| ours), known);
    format!("{} has no key {key:.80}; {advice}", object.what)
}

fn literal(text: &str, plain: bool, shape: &Shape) -> Result<Value, String> {
    match shape {
        Shape::Text(check) | Shape::Escaped(_, check) => {
            check(text).map_err(|error| error.message)?
        }
        Shape::Data if plain => return plain_data(text),
        _ => {}
    }
    shape.fit(text.into())
}

/// A number only if JSON would spell it so: `007`, `+49170` and `09:00` are text, as are `no` and `on`.
fn plain_data(text: &str) -> Result<Value, String> {
    let is_number = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
        && text.starts_with(|first: char| first == '-' || first.is_ascii_digit());
    match text {
        "true" | "True" | "TRUE" => Ok(true.into()),
        "false" | "False" | "FALSE" => Ok(false.into()),
        _ if is_number => from_json(text)
            .ok()
            .filter(|number| number.is_integer() || text.contains(['.', 'e', 'E']) || text == "-0")
            .ok_or_else(|| {
                format!("{text:.80} is too large for a number; put it in quotes if it is text")
            }),
        _ => Ok(text.into()),
    }
}
