//! Jinja expressions over JSON values, for filters and keys.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::LazyLock;

use minijinja::value::{Serde, ValueKind};
use minijinja::{Environment, UndefinedBehavior, Value};
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Label, Result, limits};

const MAX_BYTES: usize = 2 << 10;
const FUEL: u64 = 10_000;

/// Only what a condition needs, and nothing that makes a value much larger than it was given.
static JINJA: LazyLock<Environment<'static>> = LazyLock::new(|| {
    use minijinja::{filters, tests};
    let mut jinja = Environment::empty();
    jinja.set_fuel(Some(FUEL));
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.add_filter("abs", filters::abs);
    jinja.add_filter("default", filters::default);
    jinja.add_filter("float", filters::float);
    jinja.add_filter("int", filters::int);
    jinja.add_filter("length", filters::length);
    jinja.add_filter("lower", filters::lower);
    jinja.add_filter("string", filters::string);
    jinja.add_filter("trim", filters::trim);
    jinja.add_filter("upper", filters::upper);
    jinja.add_test("defined", tests::is_defined);
    jinja.add_test("endingwith", tests::is_endingwith);
    jinja.add_test("none", tests::is_none);
    jinja.add_test("number", tests::is_number);
    jinja.add_test("startingwith", tests::is_startingwith);
    jinja.add_test("string", tests::is_string);
    jinja
});

#[derive(Debug, Clone, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression(String);

impl FromStr for Expression {
    type Err = Error;

    fn from_str(source: &str) -> Result<Self> {
        limits::check_bytes(source.len(), MAX_BYTES, "an expression")?;
        let expression = Self(source.to_owned());
        JINJA
            .compile_expression(source)
            .map_err(|cause| expression.error(cause))?;
        Ok(expression)
    }
}

impl TryFrom<String> for Expression {
    type Error = Error;

    fn try_from(source: String) -> Result<Self> {
        source.parse()
    }
}

impl Expression {
    /// Refuses a name that is not among these, such as a misspelt one.
    pub fn check_names(&self, known: &[&str]) -> Result<()> {
        let compiled = JINJA
            .compile_expression(&self.0)
            .map_err(|cause| self.error(cause))?;
        match compiled
            .undeclared_variables(false)
            .iter()
            .find(|name| !known.contains(&name.as_str()))
        {
            Some(name) => Err(self.error(format!(
                "{name} is not known here; use {}",
                known.join(" or ")
            ))),
            None => Ok(()),
        }
    }

    /// May say yes when it does not, which costs only a needless load.
    pub fn may_read(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// `values` are names and JSON text.
    fn evaluate(&self, values: &[(&str, &str)]) -> Result<Value> {
        let mut context = BTreeMap::new();
        for (name, json) in values.iter().filter(|(name, _)| self.may_read(name)) {
            let parsed: serde_json::Value =
                serde_json::from_str(json).map_err(|cause| self.error(cause))?;
            context.insert((*name).to_owned(), Value::from(Serde(&parsed)));
        }
        let value = JINJA
            .compile_expression(&self.0)
            .and_then(|compiled| compiled.eval(context));
        match value.map_err(|cause| self.error(cause))? {
            value if value.is_undefined() => Err(self.error("undefined value")),
            value => Ok(value),
        }
    }

    /// An error says why it does not hold.
    pub fn require(&self, values: &[(&str, &str)]) -> Result<()> {
        if self.evaluate(values)?.is_true() {
            Ok(())
        } else {
            Err(self.error("it is false"))
        }
    }

    pub fn label(&self, values: &[(&str, &str)]) -> Result<Label> {
        match self.evaluate(values)? {
            value if matches!(value.kind(), ValueKind::String | ValueKind::Number) => {
                value.to_string().parse()
            }
            value => Err(self.error(format!("it gives {}, not text or a number", value.kind()))),
        }
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        let cause = cause.to_string();
        let cause = cause.split(" (in <expression>").next().unwrap_or_default();
        Code::InvalidInput.error(format!("`{}`: {cause}", self.0))
    }
}
