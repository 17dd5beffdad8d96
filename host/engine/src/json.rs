use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::{Code, Result, limits};

/// Any JSON. It is kept as its text, so that no number or escape is changed on the way.
// An `Option` of it needs `#[schema(nullable = false)]`, or null would fit both arms of a `oneOf`.
#[derive(Debug, Clone, Serialize, utoipa::ToSchema)]
#[serde(transparent)]
#[schema(value_type = Value)]
pub struct Json(Box<RawValue>);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Box::deserialize(from).map(Self)
    }
}

impl Json {
    /// `what` names the value in an error, as in "the input".
    pub fn parse(text: &str, what: &str) -> Result<Self> {
        limits::check_bytes(text.len(), limits::JSON_BYTES, what)?;
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map(Self)
            .map_err(|cause| Code::InvalidInput.error(format!("{what} is not JSON: {cause}")))
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("plain data"))
    }

    pub(crate) fn stored(text: String) -> serde_json::Result<Self> {
        RawValue::from_string(text).map(Self)
    }

    pub(crate) fn check_size(&self, what: &str) -> Result<()> {
        limits::check_bytes(self.as_str().len(), limits::JSON_BYTES, what)
    }

    pub fn null() -> Self {
        Self(RawValue::NULL.to_owned())
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

/// Reads a request's body, or the like. `what` names it in an error.
pub fn read<T: serde::de::DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(bytes)
        .map(|Object(value)| value)
        .map_err(|cause| {
            let problem = if cause.is_data() {
                "is not valid"
            } else {
                "is not JSON"
            };
            Code::InvalidInput.error(format!("{what} {problem}: {cause}"))
        })
}

/// For each struct within a request, as `#[serde(deserialize_with)]`.
pub fn object<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    from.deserialize_map(Fields(PhantomData))
}

pub(crate) fn optional_object<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Ok(Option::deserialize(from)?.map(|Object(value)| value))
}

/// Left to itself, serde would also take a list for a struct, field by field.
#[derive(Deserialize)]
#[serde(transparent, bound = "T: Deserialize<'de>")]
struct Object<T>(#[serde(deserialize_with = "object")] T);

struct Fields<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Fields<T> {
    type Value = T;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(fields))
    }
}
