use serde::Serialize;
use serde_json::value::RawValue;

use crate::{Code, Result, limits};

/// Valid JSON, kept as its text so that no number or escape is changed on the way.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Json(Box<RawValue>);

impl Json {
    /// `what` names the value in an error, as in "the input".
    pub fn parse(text: &str, what: &str) -> Result<Self> {
        limits::check_bytes(text.len(), limits::JSON_BYTES, what)?;
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map(Self)
            .map_err(|cause| Code::InvalidInput.error(format!("{what} is not JSON: {cause}")))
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
