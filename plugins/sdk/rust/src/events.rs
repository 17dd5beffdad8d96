//! Messages to other runs. Each leaves when this run next commits, whether its condition is
//! waited for or dropped: `_ = events::publish(…)?`.

use serde::Serialize;

use crate::bindings::hibernal::workflow::events as host;
use crate::{Condition, Error};

/// The outcome's data says what the event did: runs started, resumed, kept for, cancelled.
pub fn publish(name: &str, key: Option<&str>, data: impl Serialize) -> Result<Condition, Error> {
    let data = serde_json::to_string(&data)?;
    Ok(Condition(host::publish(name, key, &data)?))
}

/// The outcome's data is the other run's reply. If it refuses, the error is `refused`.
pub fn signal(run: &str, name: &str, payload: impl Serialize) -> Result<Condition, Error> {
    let payload = serde_json::to_string(&payload)?;
    Ok(Condition(host::signal(run, name, &payload)?))
}

/// Reports a receipt that came from a provider's own webhook. The data is as for [`publish`].
pub fn receipt(message_id: &str, kind: &str, data: impl Serialize) -> Result<Condition, Error> {
    let data = serde_json::to_string(&data)?;
    Ok(Condition(host::receipt(message_id, kind, &data)?))
}
