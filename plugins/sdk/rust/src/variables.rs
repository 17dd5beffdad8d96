//! State that a tenant's runs share. Wait for a change with [`variable`](crate::variable).

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::bindings::hibernal::workflow::variables as host;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable<T> {
    pub value: T,
    pub version: u64,
}

pub fn get<T: DeserializeOwned>(name: &str) -> Result<Option<Variable<T>>, Error> {
    let Some((json, version)) = host::get(name)? else {
        return Ok(None);
    };
    let value = serde_json::from_str(&json)?;
    Ok(Some(Variable { value, version }))
}

/// Commits the run, and gives the new version.
pub fn set(name: &str, value: impl Serialize) -> Result<u64, Error> {
    Ok(host::set(name, &serde_json::to_string(&value)?)?)
}

/// As [`set`], but only if the version is still `expected`. `None` expects it to be unset.
pub fn compare_and_set(
    name: &str,
    expected: Option<u64>,
    value: impl Serialize,
) -> Result<bool, Error> {
    let value = serde_json::to_string(&value)?;
    Ok(host::compare_and_set(name, expected, &value)?)
}
