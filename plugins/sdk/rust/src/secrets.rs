//! The tenant's secrets.

use crate::Error;
use crate::bindings::hibernal::workflow::secrets as host;

pub fn get(name: &str) -> Result<String, Error> {
    Ok(host::get(name)?)
}
