//! Values stored in postcard, behind a format number.
//!
//! An enum in one may gain cases at its end. Any other change needs a new number.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Code, Result};

const FORMAT: u8 = 1;
const USUAL_BYTES: usize = 120;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    bytes.push(FORMAT);
    postcard::to_extend(value, bytes).expect("plain data")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let Some((&FORMAT, rest)) = bytes.split_first() else {
        return Err(Code::NewerData.error("the run was stored by a newer release"));
    };
    postcard::from_bytes(rest).map_err(|cause| Code::DamagedData.error(cause))
}
