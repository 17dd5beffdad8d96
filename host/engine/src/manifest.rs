//! A plugin's `hibernal.toml`, which the build puts inside its component.

use chrono::TimeDelta;
use serde::Deserialize;

use crate::{Code, HostPattern, Name, Result, limits};

pub(crate) const SECTION: &str = "hibernal:manifest";

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub name: Option<Name>,
    /// For each whole run.
    #[serde(default, deserialize_with = "duration")]
    pub deadline: Option<TimeDelta>,
    #[serde(default)]
    pub asks: Asks,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asks {
    #[serde(default)]
    pub http: Vec<HostPattern>,
}

fn duration<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<TimeDelta>, D::Error> {
    let length = hibernal_when::duration(&String::deserialize(from)?);
    length.map(Some).map_err(serde::de::Error::custom)
}

impl Manifest {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        limits::check_bytes(bytes.len(), limits::MANIFEST_BYTES, "hibernal.toml")?;
        toml::from_slice(bytes)
            .map_err(|cause| Code::InvalidInput.error(format!("hibernal.toml: {cause}")))
    }
}
