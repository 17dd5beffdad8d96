//! The pages of approvals and forms, and what a form accepts.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const MAX_VALUE_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Page {
    pub title: String,
    pub description: String,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub kind: FieldType,
    pub choices: Vec<String>,
    pub required: bool,
}

/// A stored format: add to the end only.
#[derive(
    Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::EnumString, utoipa::ToSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum FieldType {
    Text,
    LongText,
    Email,
    Number,
    Integer,
    Boolean,
    Date,
    #[strum(disabled)]
    Choice,
}

impl Page {
    /// Gives each field's value in its own type, or else what is wrong with each field that is.
    pub fn read(
        &self,
        typed: &BTreeMap<String, String>,
    ) -> Result<Map<String, Value>, BTreeMap<String, String>> {
        let (mut values, mut problems) = (Map::new(), BTreeMap::new());
        for field in &self.fields {
            match field.read(typed.get(&field.name).map_or("", |text| text.trim())) {
                Ok(value) => _ = values.insert(field.name.clone(), value),
                Err(problem) => _ = problems.insert(field.name.clone(), problem.to_owned()),
            }
        }
        if problems.is_empty() {
            Ok(values)
        } else {
            Err(problems)
        }
    }
}

impl Field {
    fn read(&self, text: &str) -> Result<Value, &'static str> {
        let value = match self.kind {
            _ if text.len() > MAX_VALUE_BYTES => return Err("This is too long."),
            // A browser sends nothing for a box that is not ticked.
            FieldType::Boolean => match text.to_lowercase().as_str() {
                "on" | "true" | "yes" | "1" => true.into(),
                "" | "off" | "false" | "no" | "0" if self.required => {
                    return Err("Tick this to go on.");
                }
                "" | "off" | "false" | "no" | "0" => false.into(),
                _ => return Err("Answer yes or no."),
            },
            _ if text.is_empty() && self.required => return Err("This is required."),
            _ if text.is_empty() => Value::Null,
            FieldType::Text | FieldType::LongText => text.replace("\r\n", "\n").into(),
            FieldType::Email => text
                .parse::<lettre::Address>()
                .map(|_| text)
                .map_err(|_| "Enter an email address.")?
                .into(),
            FieldType::Integer => text
                .parse::<i64>()
                .map_err(|_| "Enter a whole number.")?
                .into(),
            FieldType::Number => {
                let decimal = || text.parse().ok().and_then(serde_json::Number::from_f64);
                let number = text.parse::<i64>().ok().map(Into::into).or_else(decimal);
                Value::Number(number.ok_or("Enter a number, with a point for decimals.")?)
            }
            FieldType::Date => text
                .parse::<NaiveDate>()
                .map_err(|_| "Enter a date as YYYY-MM-DD.")?
                .to_string()
                .into(),
            FieldType::Choice if self.choices.iter().any(|choice| choice == text) => text.into(),
            FieldType::Choice => return Err("Pick one of the choices."),
        };
        Ok(value)
    }
}
