//! Carries out a list of operations. See README.md.

mod files;
mod http;
mod load;
mod run;
mod server;
mod waits;

use std::collections::HashMap;
use std::rc::Rc;

use hibernal::{Condition, Error, Failure};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

hibernal::step!(step);

/// A longer payload or body is given by its length alone.
const MAX_SHOWN_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Script {
    held: HashMap<String, Rc<Condition>>,
    last_id: String,
    heap: Vec<u64>,
    download: http::Download,
    failure: Option<Failure>,
}

/// One member of an operation, which may be the one that names it.
#[derive(Clone, Copy)]
struct Operation<'a> {
    name: &'a str,
    argument: &'a Value,
    options: &'a Value,
}

/// None if the operation is of another kind.
type Performed = Result<Option<Value>, Error>;

const KINDS: [fn(&mut Script, Operation) -> Performed; 6] = [
    waits::perform,
    run::perform,
    load::perform,
    files::perform,
    http::perform,
    server::perform,
];

fn step(input: Box<RawValue>) -> Result<Box<RawValue>, Failure> {
    if !input.get().starts_with('[') {
        return Ok(input);
    }
    let mut script = Script::default();
    let outcomes = script.perform_all(&serde_json::from_str(input.get())?);
    script.failure.map_or(Ok(to_raw_value(&outcomes)?), Err)
}

impl Script {
    fn perform_all(&mut self, operations: &Value) -> Value {
        items(operations).map(|it| self.perform(it)).collect()
    }

    fn perform(&mut self, object: &Value) -> Value {
        if self.failure.is_some() {
            return Value::Null;
        }
        let attempt = |it| KINDS.iter().find_map(|kind| kind(self, it).transpose());
        let outcome = Operation::members(object).find_map(attempt);
        outcome
            .unwrap_or_else(|| panic!("{object} is not an operation"))
            .unwrap_or_else(|Error { code, message }| json!({"error": code, "message": message}))
    }
}

impl<'a> Operation<'a> {
    fn members(options: &'a Value) -> impl Iterator<Item = Self> {
        let members = options.as_object().expect("an object").iter();
        members.map(move |(name, argument)| Self {
            name,
            argument,
            options,
        })
    }

    fn text(self) -> String {
        text(self.argument)
    }

    fn number(self) -> u64 {
        number(self.argument)
    }

    fn option(self, name: &str) -> Option<String> {
        self.options.get(name).map(text)
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Array(pair) => text(&pair[0]).repeat(number(&pair[1]) as usize),
        _ => value.as_str().expect("text").to_owned(),
    }
}

fn number(value: &Value) -> u64 {
    value.as_u64().expect("a whole number")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().expect("a list").iter()
}
