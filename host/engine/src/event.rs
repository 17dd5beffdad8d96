//! Events, and the two things that travel as events: receipts and changes of variables.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::expression::Expression;
use crate::{Code, Error, Json, Label, Name, Result, Time, limits};

/// No name that a user gives has a `$`.
pub(crate) fn receipt_event() -> Name {
    Name::unchecked("$".to_owned())
}

pub(crate) fn variable_event(variable: &Name) -> Name {
    Name::unchecked(format!("${variable}"))
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Event {
    pub name: Name,
    /// With a key it reaches only runs of that key. Without, every run that waits for it.
    pub key: Option<Label>,
    #[serde(default = "Json::null")]
    pub data: Json,
    /// An event with the id of one published in the last day is not published again.
    pub id: Option<Label>,
    /// A workflow to start first, with the event's key and data, unless it has a live run of that key.
    pub start: Option<Name>,
}

impl Event {
    pub fn new(name: Name, key: Option<Label>, data: Json) -> Self {
        Self {
            name,
            key,
            data,
            id: None,
            start: None,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.start.is_some() && self.key.is_none() {
            return Err(
                Code::InvalidInput.error("an event that starts a run if there is none needs a key")
            );
        }
        limits::check_bytes(
            self.data.as_str().len(),
            limits::EVENT_BYTES,
            "an event's data",
        )
    }
}

/// What became of a message that a run sent.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    /// With or without its angle brackets.
    pub message_id: Label,
    /// Such as `delivered` or `bounced`, in any letter case.
    pub r#type: Name,
    #[serde(default = "Json::null")]
    pub data: Json,
}

pub(crate) fn bare_message_id(id: &str) -> Result<Label> {
    id.strip_prefix('<')
        .and_then(|id| id.strip_suffix('>'))
        .unwrap_or(id)
        .parse()
}

impl Receipt {
    pub(crate) fn into_event(mut self) -> Result<Event> {
        self.message_id = bare_message_id(self.message_id.as_str())?;
        self.r#type = self.r#type.as_str().to_lowercase().parse()?;
        Ok(Event::new(
            receipt_event(),
            Some(self.message_id.clone()),
            Json::of(&self),
        ))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Variable {
    pub name: Name,
    pub value: Json,
    /// Grows with every change, though not by ones.
    pub version: i64,
    pub updated_at: Time,
}

/// What an event did.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Published {
    /// True if its id had been published before. The rest is then what it did that time.
    pub duplicate: bool,
    pub started: Runs,
    pub resumed: Runs,
    /// Live runs that are not waiting for it now, and will find it if they do: those of its key,
    /// or for an event with none, those whose workflow declares it.
    pub kept_for: Runs,
    pub cancelled: Runs,
    /// The first of the runs and workflows that it was meant for and did not move, with the reason.
    pub unmatched: Vec<Unmatched>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Runs {
    pub count: usize,
    /// The first hundred.
    pub ids: Vec<Name>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Unmatched {
    pub run: Option<Name>,
    pub workflow: Option<Name>,
    pub reason: String,
}

impl Runs {
    pub(crate) const MAX_IDS: usize = 100;

    pub(crate) fn add(&mut self, id: Name) {
        self.count += 1;
        if self.ids.len() < Self::MAX_IDS {
            self.ids.push(id);
        }
    }
}

/// What a wait asks of an event's data.
#[derive(Debug, Clone, Default, Hash, Serialize, Deserialize)]
pub(crate) struct Matcher {
    pub fields: Vec<(String, FieldKind)>,
    pub filter: Option<Expression>,
}

impl Matcher {
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.filter.is_none()
    }

    pub fn needs_input(&self) -> bool {
        self.filter
            .as_ref()
            .is_some_and(|filter| filter.may_read("input"))
    }

    /// An error says why it does not match.
    pub fn check(&self, event: &str, input: Option<&str>) -> Result<()> {
        if !self.fields.is_empty() {
            let data: Value =
                serde_json::from_str(event).map_err(|cause| Code::InvalidInput.error(cause))?;
            for (name, kind) in &self.fields {
                kind.check(name, &data[name])?;
            }
        }
        let values = [("event", event), ("input", input.unwrap_or("null"))];
        self.filter
            .as_ref()
            .map_or(Ok(()), |filter| filter.require(&values))
    }
}

/// As in `number` or `text?`.
#[derive(Debug, Clone, Copy, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FieldKind {
    shape: Shape,
    optional: bool,
}

#[derive(Debug, Clone, Copy, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
enum Shape {
    #[strum(to_string = "text", serialize = "string")]
    Text,
    Number,
    Integer,
    #[strum(to_string = "boolean", serialize = "bool")]
    Boolean,
    Object,
    #[strum(to_string = "list", serialize = "array")]
    List,
    Any,
}

impl FieldKind {
    fn check(self, name: &str, value: &Value) -> Result<()> {
        let fits = match self.shape {
            _ if value.is_null() => self.optional,
            Shape::Text => value.is_string(),
            Shape::Number => value.is_number(),
            Shape::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            Shape::Boolean => value.is_boolean(),
            Shape::Object => value.is_object(),
            Shape::List => value.is_array(),
            Shape::Any => true,
        };
        match (fits, value.is_null()) {
            (true, _) => Ok(()),
            (_, true) => Err(Code::InvalidInput.error(format!("the field {name:?} is missing"))),
            _ => Err(Code::InvalidInput
                .error(format!("the field {name:?} is not of kind {}", self.shape))),
        }
    }

    pub(crate) fn sample(self) -> Value {
        match self.shape {
            Shape::Text | Shape::Any => json!("text"),
            Shape::Number => json!(1.5),
            Shape::Integer => json!(1),
            Shape::Boolean => json!(true),
            Shape::Object => json!({}),
            Shape::List => json!([]),
        }
    }
}

impl FromStr for FieldKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let shape = text.trim().trim_end_matches('?').parse().map_err(|_| {
            Code::InvalidInput.error(format!(
                "{text:.40?} is not a kind of field: use text, number, integer, boolean, object, list or any"
            ))
        })?;
        Ok(Self {
            shape,
            optional: text.trim().ends_with('?'),
        })
    }
}

impl TryFrom<String> for FieldKind {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<FieldKind> for String {
    fn from(kind: FieldKind) -> Self {
        format!("{}{}", kind.shape, if kind.optional { "?" } else { "" })
    }
}

/// As in "event paid", "a receipt" or "variable rate".
pub(crate) fn describe(event: &Name) -> String {
    match event.as_str().strip_prefix('$') {
        None => format!("event {event}"),
        Some("") => "a receipt".to_owned(),
        Some(variable) => format!("variable {variable}"),
    }
}

pub(crate) fn unmatched_note(event: &Name, reason: &str) -> String {
    format!("{} did not match: {reason}", describe(event))
}
