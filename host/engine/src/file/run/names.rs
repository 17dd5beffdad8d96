//! What templates can read, and where the outputs of steps go.

use serde::Serialize;

use super::Slice;
use super::stop::{Flow, Stop};
use super::values::{Cell, PIECE_BYTES, below};
use crate::Json;
use crate::file::tree::{Arg, Fields, Step};
use crate::guest::{Context, Host};
use crate::template::{Budget, Template, Value, from_json, to_json};

#[derive(Clone)]
pub enum Local {
    Cell(Cell),
    Loop { index: usize, length: Option<usize> },
}

/// A step has two places in its scope. The second is for the host's own notes.
fn output_slot(number: usize) -> usize {
    number * 2
}

impl<'a> Slice<'a> {
    pub(super) fn with<T>(
        &mut self,
        name: &'a str,
        local: Local,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.locals.push((name, local));
        let done = work(self);
        self.locals.pop();
        done
    }

    /// Null if there is none.
    pub(super) fn value(&mut self, arg: Option<&Arg>) -> Flow<Value> {
        arg.map_or(Ok(().into()), |arg| {
            self.value_within(arg, &mut Budget::for_step())
        })
    }

    pub(super) fn value_within(&mut self, arg: &Arg, budget: &mut Budget) -> Flow<Value> {
        arg.value(&mut |template, shape, at| {
            let value = template.evaluate(&self.context(template)?, budget);
            value
                .and_then(|value| shape.fit(value))
                .map_err(Stop::at(at))
        })
    }

    pub(super) fn fields(&mut self, arg: &Arg) -> Flow<Fields> {
        self.value(Some(arg)).map(Fields)
    }

    /// Blank if there is none.
    pub(super) fn text(&mut self, arg: Option<&Arg>) -> Flow<String> {
        Ok(self.value(arg)?.as_str().unwrap_or_default().to_owned())
    }

    pub(super) fn json(&mut self, arg: Option<&Arg>) -> Flow<Json> {
        let Some(arg) = arg else {
            return Ok(Json::null());
        };
        let text = to_json(&self.value(Some(arg))?).map_err(Stop::at(arg.at))?;
        Ok(Json::parse(&text, "the value")?)
    }

    pub(super) fn is_read(&self, step: &Step) -> bool {
        self.file.outputs.contains_key(&*step.id)
    }

    pub(super) fn output(&mut self, step: &Step, value: &impl Serialize) -> Flow<()> {
        if !self.is_read(step) {
            return Ok(());
        }
        self.keep(output_slot(step.number), Json::of(value).as_str())
    }

    pub(super) fn output_json(&mut self, step: &Step, json: &str) -> Flow<()> {
        if self.is_read(step) {
            self.keep(output_slot(step.number), json)
        } else {
            Ok(())
        }
    }

    /// For a later step that names this one.
    pub(super) fn note(&mut self, step: &Step, note: Option<&str>) -> Flow<()> {
        if !self.is_read(step) {
            return Ok(());
        }
        self.keep(output_slot(step.number) + 1, Json::of(&note).as_str())
    }

    pub(super) fn noted(&mut self, id: &str) -> Flow<Option<String>> {
        let Some(&number) = self.file.outputs.get(id) else {
            return Ok(None);
        };
        let note = self.kept(output_slot(number) + 1, &[&[]])?;
        Ok(note.and_then(|note| note.as_str().map(str::to_owned)))
    }

    fn keep(&mut self, slot: usize, json: &str) -> Flow<()> {
        let scope = self.scopes.last_mut().expect("the run has one");
        scope.set(slot, json, self.values)
    }

    fn kept(&mut self, slot: usize, paths: &[&[String]]) -> Flow<Option<Value>> {
        for scope in self.scopes.iter().rev() {
            if let Some(cell) = scope.get(slot, self.values)? {
                return self.values.get(&cell, paths).map(Some);
            }
        }
        Ok(None)
    }

    /// No more than the template reads.
    fn context(&mut self, template: &Template) -> Flow<Value> {
        let all: Vec<&[String]> = template.reads.iter().map(Vec::as_slice).collect();
        let mut context = Vec::new();
        for paths in all.chunk_by(|one, other| one[0] == other[0]) {
            let name = paths[0][0].as_str();
            context.extend(
                self.root(name, &below(paths, name))?
                    .map(|value| (name, value)),
            );
        }
        Ok(Value::from_pairs(context))
    }

    fn root(&mut self, name: &str, paths: &[&[String]]) -> Flow<Option<Value>> {
        let (file, local) = (
            self.file,
            self.locals.iter().rev().find(|(it, _)| *it == name),
        );
        Ok(Some(match (name, local.map(|(_, local)| local.clone())) {
            (_, Some(Local::Cell(cell))) => self.values.get(&cell, paths)?,
            (_, Some(Local::Loop { index, length })) => {
                let always = [
                    ("index", (index + 1).into()),
                    ("index0", index.into()),
                    ("first", Value::from(index == 0)),
                ];
                let counted = length.map(|length| {
                    [
                        ("length", length.into()),
                        ("last", Value::from(index + 1 == length)),
                    ]
                });
                Value::from_pairs(always.into_iter().chain(counted.into_iter().flatten()))
            }
            ("input", _) => self.input(paths)?,
            ("now", _) => self.host.now().to_string().into(),
            ("run", _) => {
                let Context { stored, run, .. } = &self.host.context;
                let run = serde_json::json!({
                    "id": stored.run.id, "workflow": run.workflow, "key": run.business_key,
                    "attempt": run.attempt, "parent": run.parent, "started_at": run.started_at,
                });
                minijinja::value::Serde(&run).into()
            }
            ("steps", _) => self.members(paths, file.outputs.keys(), |slice, id, paths| {
                let number = file.outputs.get(id);
                number.map_or(Ok(None), |&number| slice.kept(output_slot(number), paths))
            })?,
            ("vars", _) => self.members(paths, file.variables.iter(), |slice, name, paths| {
                let Some(number) = slice.variable_number(name) else {
                    return Ok(None);
                };
                let cell = slice.shared.variables.get(number, slice.values)?;
                cell.map(|cell| slice.values.get(&cell, paths)).transpose()
            })?,
            ("secrets", _) => self.members(paths, [].iter(), |slice, name, _| {
                let read = if slice.hides_secrets {
                    Host::secret_reference
                } else {
                    Host::read_secret
                };
                Ok(Some(read(slice.host, &name.parse()?)?.into()))
            })?,
            _ => return Ok(None),
        }))
    }

    /// A map of those that the paths name, or of `all` if it is read whole.
    fn members<'n>(
        &mut self,
        paths: &[&'n [String]],
        all: impl Iterator<Item = &'n String>,
        member: impl Fn(&mut Self, &str, &[&[String]]) -> Flow<Option<Value>>,
    ) -> Flow<Value> {
        let named: Option<Vec<_>> = paths.iter().map(|path| path.first()).collect();
        let (mut names, mut members) = (named.unwrap_or_else(|| all.collect()), Vec::new());
        names.dedup();
        for name in names {
            members.extend(member(self, name, &below(paths, name))?.map(|value| (name, value)));
        }
        Ok(Value::from_pairs(members))
    }

    pub(super) fn variable_number(&self, name: &str) -> Option<usize> {
        self.file
            .variables
            .binary_search_by(|it| it.as_str().cmp(name))
            .ok()
    }

    fn input(&mut self, paths: &[&[String]]) -> Flow<Value> {
        let shared = &mut *self.shared;
        if shared.input.is_none() && shared.small_input.is_none() {
            match self.host.input_json()? {
                large if large.len() > PIECE_BYTES => shared.input = Some(self.values.put(&large)),
                small => shared.small_input = Some(from_json(&small).map_err(Stop::invalid)?),
            }
        }
        match &shared.input {
            Some(cell) => self.values.get(cell, paths),
            None => Ok(shared.small_input.clone().unwrap_or_default()),
        }
    }
}
