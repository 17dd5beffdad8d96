//! The tenant's secrets.

use crate::Error;
use crate::bindings::hibernal::workflow::secrets as host;

pub fn get(name: &str) -> Result<String, Error> {
    Ok(host::get(name)?)
}

/// Text for an HTTP header's value, which the host replaces with the secret as it sends.
pub fn reference(name: &str) -> Result<String, Error> {
    Ok(host::reference(name)?)
}
