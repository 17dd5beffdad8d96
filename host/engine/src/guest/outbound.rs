//! What waits in the outbox. A stored format: add to the end only.

use serde::{Deserialize, Serialize};

use super::Host;
use super::http::Request;
use crate::limits::REQUESTS_PER_SLICE;
use crate::{Code, Label, Name, Result};

#[derive(Serialize, Deserialize)]
pub enum Outbound {
    Http(Request),
    Mail(Mail),
}

#[derive(Serialize, Deserialize)]
pub struct Mail {
    pub question: Name,
    pub message_id: Label,
    pub from: Option<String>,
    pub to: Vec<String>,
    /// Whole, so that a second try sends the same bytes.
    #[serde(with = "serde_bytes")]
    pub message: Vec<u8>,
}

impl Host {
    /// A topic that no other request of this run has.
    pub(super) fn outbox_topic(&mut self) -> Result<String> {
        self.effects.exchanges += 1;
        if self.effects.exchanges > REQUESTS_PER_SLICE {
            let message =
                format!("the step made more than {REQUESTS_PER_SLICE} requests between two waits");
            return Err(Code::TooLarge.error(message));
        }
        Ok(format!(
            "response:{}.{}",
            self.context.run.version, self.effects.exchanges
        ))
    }
}
