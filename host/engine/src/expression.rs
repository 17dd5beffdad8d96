//! Jinja expressions over JSON values, for filters and keys.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::template::{Budget, Form, Template, Value, ValueKind, from_json};
use crate::{Code, Error, Label, Result, limits};

const MAX_BYTES: usize = 2 << 10;

#[derive(Debug, Clone, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression(String);

impl FromStr for Expression {
    type Err = Error;

    fn from_str(source: &str) -> Result<Self> {
        limits::check_bytes(source.len(), MAX_BYTES, "an expression")?;
        let expression = Self(source.to_owned());
        expression.compile()?;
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
    fn compile(&self) -> Result<Template> {
        Template::compile(&self.0, Form::Expression).map_err(|cause| self.error(cause))
    }

    /// Refuses a name that is not among these, such as a misspelt one.
    pub fn check_names(&self, known: &[&str]) -> Result<()> {
        let reads = self.compile()?.reads;
        match reads.iter().find(|path| !known.contains(&&*path[0])) {
            Some(path) => Err(self.error(format!(
                "{} is not known here; use {}",
                path[0],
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
        let mut context = Vec::new();
        for &(name, json) in values.iter().filter(|(name, _)| self.may_read(name)) {
            context.push((name, from_json(json).map_err(|cause| self.error(cause))?));
        }
        self.compile()?
            .evaluate(&Value::from_pairs(context), &mut Budget::for_filter())
            .map_err(|cause| self.error(cause))
    }

    /// An error says why it does not hold.
    pub fn require(&self, values: &[(&str, &str)]) -> Result<()> {
        if self.evaluate(values)?.is_true() {
            Ok(())
        } else {
            Err(self.error("it is false".into()))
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

    fn error(&self, cause: String) -> Error {
        Code::InvalidInput.error(format!("`{}`: {cause}", self.0))
    }
}
