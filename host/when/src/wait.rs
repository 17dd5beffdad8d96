//! A wait as a JSON object.

use std::fmt;

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use serde::de::{Deserialize, Deserializer, Error as _, MapAccess, Visitor};
use serde_json::{Map, Value};

use crate::error::{Cause, Error};
use crate::options::Options;
use crate::scanner::{BOM, check_length};
use crate::{after, amount, at_time, duration, until};

/// Room for every value at its own limit, with escapes and indentation.
const MAX_JSON_BYTES: usize = 8_192;

const KINDS: [&str; 3] = ["for", "until", "at_time"];
const SETTINGS: [&str; 5] = ["unit", "zone", "modifiers", "tz_offset", "business_day"];

/// One of `for`, `until` and `at_time`, with its settings.
#[derive(Clone, Debug)]
pub struct Wait {
    kind: Kind,
    options: Options,
}

#[derive(Clone, Debug)]
enum Kind {
    For(String),
    Amount(f64, String),
    Until(String),
    AtTime(String),
}

impl Wait {
    /// Checks the object's keys and their types. [`target`](Self::target) reads the values.
    pub fn from_json(text: &str) -> Result<Wait, Error> {
        check_length(text, MAX_JSON_BYTES)?;
        let fields: Fields = serde_json::from_str(text.trim_start_matches(BOM))
            .map_err(|error| Cause::InvalidWait(error.to_string()))?;
        Ok(Wait {
            kind: fields.kind()?,
            options: fields.options()?,
        })
    }

    /// When the wait ends if it starts at `now`.
    pub fn target(&self, now: DateTime<Utc>, tenant_zone: Tz) -> Result<DateTime<Utc>, Error> {
        let pause = |length: TimeDelta| {
            self.options.allow_only(&[], "for")?;
            after(now, length)
        };
        match &self.kind {
            Kind::For(text) => pause(duration(text)?),
            Kind::Amount(number, unit) => pause(amount(*number, unit)?),
            Kind::Until(text) => until(text, &self.options, now, tenant_zone),
            Kind::AtTime(text) => at_time(text, &self.options, now, tenant_zone),
        }
    }
}

/// An object whose keys are known and distinct. A null counts as an absent key.
struct Fields(Map<String, Value>);

impl Fields {
    fn kind(&self) -> Result<Kind, Cause> {
        let present: Vec<_> = KINDS
            .into_iter()
            .filter(|key| self.get(key).is_some())
            .collect();
        let [kind] = present[..] else {
            let found = if present.is_empty() {
                "none".into()
            } else {
                present.join(" and ")
            };
            return Err(Cause::InvalidWait(format!(
                "it takes exactly one of for, until and at_time, and has {found}"
            )));
        };
        let number = self.get(kind).and_then(Value::as_f64);
        let does_not_apply = |kind| Cause::DoesNotApply {
            option: "unit",
            kind,
        };
        Ok(match (kind, self.text("unit")?) {
            ("for", Some(unit)) => Kind::Amount(
                number.ok_or(does_not_apply("a for that is not a number"))?,
                unit,
            ),
            (_, Some(_)) => return Err(does_not_apply(kind)),
            ("for", None) => Kind::For(self.text_or_number(kind)?.unwrap_or_default()),
            ("until", None) => Kind::Until(self.text_or_number(kind)?.unwrap_or_default()),
            (_, None) => Kind::AtTime(self.text(kind)?.unwrap_or_default()),
        })
    }

    fn options(&self) -> Result<Options, Cause> {
        let business_day = self.typed("business_day", "true or false", Value::as_bool)?;
        Ok(Options {
            zone: self.text("zone")?,
            modifiers: self.text("modifiers")?,
            tz_offset: self.text_or_number("tz_offset")?,
            business_day: business_day.unwrap_or_default(),
        })
    }

    fn text(&self, key: &str) -> Result<Option<String>, Cause> {
        self.typed(key, "text", |value| value.as_str().map(String::from))
    }

    fn text_or_number(&self, key: &str) -> Result<Option<String>, Cause> {
        self.typed(key, "text or a number", |value| match value {
            Value::Number(number) => Some(number.to_string()),
            _ => value.as_str().map(String::from),
        })
    }

    fn typed<T>(
        &self,
        key: &str,
        expected: &str,
        convert: fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, Cause> {
        let wrong_type = || Cause::InvalidWait(format!("{key} must be {expected}"));
        self.get(key)
            .map(|value| convert(value).ok_or_else(wrong_type))
            .transpose()
    }

    fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key).filter(|value| !value.is_null())
    }
}

// Written out because a map keeps the last of two equal keys, and a derived struct takes arrays.
impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields(Map::new()))
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(r#"an object such as {"for": "30s"}"#)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        let known = [&KINDS[..], &SETTINGS].concat();
        while let Some(key) = entries.next_key::<String>()? {
            if !known.contains(&key.as_str()) {
                let known = known.join(", ");
                return Err(A::Error::custom(format!(
                    "unknown key {key:?} (the keys are {known})"
                )));
            }
            if self.0.contains_key(&key) {
                return Err(A::Error::custom(format!("duplicate key {key:?}")));
            }
            self.0.insert(key, entries.next_value()?);
        }
        Ok(self)
    }
}
