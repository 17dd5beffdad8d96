use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::hibernal::workflow::types;
use crate::{Error, Length, Moment, Pollable};

/// Something to wait for. Its time counts from when it was made.
///
/// One that is dropped, timed out or beaten in an [`any`](crate::any) takes no message.
#[derive(Debug)]
#[must_use = "nothing waits until `wait` is called"]
pub struct Condition(pub(crate) types::Condition);

impl Condition {
    /// Parks the run until the condition is met. Later calls give the same answer.
    pub fn wait(&self) -> Result<Outcome, Error> {
        let outcome = self.0.wait()?;
        Ok(Outcome {
            target: outcome.target.map(system_time),
            resumed_at: system_time(outcome.resumed_at),
            waited: Duration::from_millis(outcome.waited_ms),
            timed_out: outcome.timed_out,
            met: outcome.met.into_iter().map(|at| at as usize).collect(),
            json: outcome.data,
        })
    }

    /// A pollable that is ready once `wait` would return, for an async runtime.
    pub fn subscribe(&self) -> Pollable {
        self.0.subscribe()
    }

    /// Ends the wait with the error `timed-out` after this long.
    pub fn timeout(self, after: impl Length) -> Result<Self, Error> {
        self.0.timeout(&after.to_text())?;
        Ok(self)
    }

    pub fn timeout_at(self, when: impl Moment) -> Result<Self, Error> {
        self.0.timeout_at(&when.to_text())?;
        Ok(self)
    }

    /// Makes a timeout an outcome, with `default` as its data. `()` and `None` give it none.
    pub fn continue_on_timeout(self, default: impl Serialize) -> Result<Self, Error> {
        let json = serde_json::to_string(&default)?;
        self.0
            .continue_on_timeout((json != "null").then_some(&json))?;
        Ok(self)
    }

    /// Answers the sender of the signal, or the caller of the link, that met this condition.
    /// The answer leaves when the run next commits, and only the first counts.
    pub fn reply(&self, answer: impl Serialize) -> Result<(), Error> {
        Ok(self.0.reply(&serde_json::to_string(&answer)?)?)
    }

    /// Tells that sender no.
    pub fn refuse(&self, reason: &str) -> Result<(), Error> {
        Ok(self.0.refuse(reason)?)
    }
}

/// How a wait ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// When a pause or snooze was due, or when any other wait would time out.
    pub target: Option<SystemTime>,
    pub resumed_at: SystemTime,
    pub waited: Duration,
    /// True only after [`Condition::continue_on_timeout`].
    pub timed_out: bool,
    /// For `any` and `all`: the positions of the conditions that were met.
    pub met: Vec<usize>,
    json: Option<String>,
}

impl Outcome {
    /// What arrived, such as a signal's payload. Nothing reads as `null`.
    pub fn data<T: DeserializeOwned>(&self) -> Result<T, Error> {
        Ok(serde_json::from_str(
            self.json.as_deref().unwrap_or("null"),
        )?)
    }
}

/// WASI's clock cannot show a time before 1970.
fn system_time(epoch_ms: i64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(epoch_ms.try_into().unwrap_or(0))
}
