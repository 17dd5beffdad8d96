//! A file once it has been read: steps, and the arguments in them.

use std::sync::Arc;

use super::mistake::Position;
use super::shape::Shape;
use crate::template::{Template, Value};

pub struct Arg {
    pub at: Position,
    pub is: Is,
}

pub enum Is {
    /// Null also stands for what could not be read.
    Value(Value),
    Template(Box<Template>, &'static Shape),
    List(Vec<Arg>),
    /// An object that has a kind has it first.
    Map(Vec<(String, Arg)>),
    Steps(Vec<Step>),
}

pub struct Step {
    /// The author's, or else one such as `wait-3`, which no author's can be.
    pub id: Arc<str>,
    /// Its position among all the file's steps.
    pub number: usize,
    pub kind: Kind,
    pub args: Arg,
}

/// Each is the key that makes a step of that kind.
#[derive(Debug, Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Wait,
    Run,
    Start,
    Http,
    Mail,
    Track,
    Set,
    Log,
    Emit,
    Receipt,
    Signal,
    Reply,
    Callback,
    Approval,
    Form,
    GetVariable,
    SetVariable,
    Status,
    Labels,
    Then,
    Do,
    While,
    ForEach,
    Parallel,
    Call,
    Return,
    Fail,
    Handover,
    /// One that could not be read. A file that has one is refused.
    Mistaken,
}

impl Arg {
    pub fn entries(&self) -> &[(String, Arg)] {
        if let Is::Map(entries) = &self.is {
            entries
        } else {
            &[]
        }
    }

    pub fn items(&self) -> &[Arg] {
        if let Is::List(items) = &self.is {
            items
        } else {
            &[]
        }
    }

    pub fn steps(&self) -> &[Step] {
        if let Is::Steps(steps) = &self.is {
            steps
        } else {
            &[]
        }
    }

    pub fn get(&self, key: &str) -> Option<&Arg> {
        let mut entries = self.entries().iter();
        entries.find(|(name, _)| name == key).map(|(_, arg)| arg)
    }

    /// If it has no template in it.
    pub fn text(&self) -> Option<&str> {
        if let Is::Value(value) = &self.is {
            value.as_str()
        } else {
            None
        }
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    pub fn block(&self, key: &str) -> &[Step] {
        self.get(key).map_or(&[], Arg::steps)
    }

    /// Its value, with `template` giving each template's. Steps are null.
    pub fn value<E>(
        &self,
        template: &mut impl FnMut(&Template, &Shape, Position) -> Result<Value, E>,
    ) -> Result<Value, E> {
        Ok(match &self.is {
            Is::Value(value) => value.clone(),
            Is::Template(it, shape) => template(it, shape, self.at)?,
            Is::List(items) => {
                let items = items.iter().map(|item| item.value(template));
                items.collect::<Result<Vec<_>, E>>()?.into()
            }
            Is::Map(entries) => {
                let entries =
                    (entries.iter()).map(|(key, arg)| Ok((key.as_str(), arg.value(template)?)));
                Value::from_pairs(entries.collect::<Result<Vec<_>, E>>()?)
            }
            Is::Steps(_) => ().into(),
        })
    }

    /// None if it has a template in it.
    pub fn literal(&self) -> Option<Value> {
        self.value(&mut |_, _, _| Err(())).ok()
    }

    /// Visits itself and all that is in it, short of the insides of steps.
    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Arg)) {
        visit(self);
        self.items().iter().for_each(|item| item.visit(visit));
        self.entries().iter().for_each(|(_, arg)| arg.visit(visit));
    }

    /// Visits every step in it, at any depth.
    pub fn visit_steps<'a>(&'a self, visit: &mut dyn FnMut(&'a Step)) {
        self.visit(&mut |arg| {
            for step in arg.steps() {
                visit(step);
                step.args.visit_steps(visit);
            }
        });
    }
}

impl Step {
    /// What stands after the key of its kind.
    pub fn main(&self) -> &Arg {
        self.args
            .entries()
            .first()
            .map_or(&self.args, |(_, arg)| arg)
    }

    /// How many of its items can be under way at once.
    pub fn concurrency(&self) -> usize {
        let given = self.args.get("concurrency").and_then(Arg::literal);
        given.and_then(|value| value.as_usize()).unwrap_or(1)
    }

    pub fn item_name(&self) -> &str {
        self.args.text_of("as").unwrap_or("item")
    }

    /// The waits in it: its own, and the members of its groups.
    pub fn waits(&self) -> Vec<&Arg> {
        let mut waits = Vec::from_iter((self.kind == Kind::Wait).then(|| self.main()));
        let mut next = 0;
        while let Some(wait) = waits.get(next) {
            waits.extend(
                wait.get("any")
                    .or(wait.get("all"))
                    .map_or(&[][..], Arg::items),
            );
            next += 1;
        }
        waits
    }

    /// Whether it has a timeout of its own.
    pub fn can_time_out(&self) -> bool {
        let holder = if matches!(self.kind, Kind::Wait | Kind::Signal) {
            self.main()
        } else {
            &self.args
        };
        holder.get("timeout").or(holder.get("timeout_at")).is_some()
    }
}

/// An object's value, whose keys have been fitted to their types.
#[derive(Clone)]
pub struct Fields(pub Value);

impl Fields {
    /// Null counts as absent.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.0
            .get_attr(key)
            .ok()
            .filter(|it| !it.is_undefined() && !it.is_none())
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.get_attr(key).is_ok_and(|it| !it.is_undefined())
    }

    pub fn data(&self, key: &str) -> Value {
        self.get(key).unwrap_or_else(|| ().into())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key)?.as_str().map(str::to_owned)
    }

    /// Blank if absent.
    pub fn string(&self, key: &str) -> String {
        self.text(key).unwrap_or_default()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(|it| it.is_true())
    }

    pub fn whole(&self, key: &str) -> Option<i64> {
        self.get(key)?.as_i64()
    }

    pub fn object(&self, key: &str) -> Option<Self> {
        self.get(key).map(Self)
    }

    pub fn list(&self, key: &str) -> Vec<Value> {
        let items = self.get(key).and_then(|list| list.try_iter().ok());
        items
            .into_iter()
            .flatten()
            .filter(|it| !it.is_none())
            .collect()
    }

    pub fn texts(&self, key: &str) -> Vec<String> {
        self.list(key).iter().map(Value::to_string).collect()
    }

    /// Those of the map under `key` that are not null.
    pub fn pairs(&self, key: &str) -> Vec<(String, Value)> {
        let map = self.data(key);
        let pair = |key: Value| {
            Some((
                key.to_string(),
                map.get_item(&key).ok().filter(|it| !it.is_none())?,
            ))
        };
        self.list(key).into_iter().filter_map(pair).collect()
    }
}
