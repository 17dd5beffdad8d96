//! Between JSON text and the values of templates.

use std::io::Write;

use serde::ser::{Error as _, Serialize, Serializer};

use super::{Value, ValueKind};
use crate::limits::{self, JSON_BYTES, TEMPLATE_DEPTH};

pub fn from_json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|cause| format!("the data cannot be read: {cause}"))
}

/// Refuses what JSON cannot hold, where serde would write null, and stops at the limit of size.
pub fn to_json(value: &Value) -> Result<String, String> {
    let mut out = Capped(Vec::new());
    serde_json::to_writer(&mut out, &Strict(value, 0)).map_err(|cause| cause.to_string())?;
    Ok(String::from_utf8(out.0).expect("JSON is text"))
}

struct Capped(Vec<u8>);

impl Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        limits::check_bytes(self.0.len() + bytes.len(), JSON_BYTES, "the value")
            .map_err(std::io::Error::other)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// A value, and how deep it lies.
struct Strict<'a>(&'a Value, usize);

impl Serialize for Strict<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        use serde::ser::{SerializeMap, SerializeSeq};
        let Self(value, depth) = *self;
        let items = || value.try_iter().map_err(S::Error::custom);
        match value.kind() {
            _ if depth > TEMPLATE_DEPTH => Err(S::Error::custom(format!(
                "the value is nested more than {TEMPLATE_DEPTH} deep"
            ))),
            ValueKind::Seq | ValueKind::Iterable => {
                let mut list = out.serialize_seq(None)?;
                for item in items()? {
                    list.serialize_element(&Strict(&item, depth + 1))?;
                }
                list.end()
            }
            ValueKind::Map => {
                let mut map = out.serialize_map(None)?;
                for key in items()? {
                    let item = value.get_item(&key).map_err(S::Error::custom)?;
                    map.serialize_entry(&key, &Strict(&item, depth + 1))?;
                }
                map.end()
            }
            ValueKind::Number if f64::try_from(value.clone()).is_ok_and(|it| !it.is_finite()) => {
                Err(S::Error::custom(format!("{value} is not a JSON number")))
            }
            ValueKind::None | ValueKind::Bool | ValueKind::Number | ValueKind::String => {
                value.serialize(out)
            }
            ValueKind::Undefined => Err(S::Error::custom("undefined value")),
            kind => Err(S::Error::custom(format!("JSON cannot hold a {kind}"))),
        }
    }
}
