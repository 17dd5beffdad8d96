//! Mail, sent by the host. Wait for what becomes of it with [`receipt`](crate::receipt).

use crate::bindings::hibernal::workflow::mail as host;
use crate::{Condition, Error};

#[derive(Debug)]
#[must_use = "nothing is sent until `send` is called"]
pub struct Message(host::Message);

/// A message that leaves when the run next commits, even if this is dropped.
#[derive(Debug)]
pub struct Sent {
    pub id: String,
    /// Met when the mail server has taken the message.
    pub accepted: Condition,
}

impl Message {
    pub fn new(subject: &str) -> Self {
        Self(host::Message::new(subject))
    }

    /// The host's address unless given.
    pub fn sender(self, address: &str) -> Self {
        self.0.sender(address);
        self
    }

    /// Adds a recipient, as `cc` and `bcc` do.
    pub fn to(self, address: &str) -> Self {
        self.0.to(address);
        self
    }

    pub fn cc(self, address: &str) -> Self {
        self.0.cc(address);
        self
    }

    pub fn bcc(self, address: &str) -> Self {
        self.0.bcc(address);
        self
    }

    pub fn reply_to(self, address: &str) -> Self {
        self.0.reply_to(address);
        self
    }

    pub fn text(self, body: &str) -> Self {
        self.0.text(body);
        self
    }

    pub fn html(self, body: &str) -> Self {
        self.0.html(body);
        self
    }

    pub fn attach(self, file_name: &str, media_type: &str, content: impl AsRef<[u8]>) -> Self {
        self.0.attach(file_name, media_type, content.as_ref());
        self
    }

    pub fn send(&self) -> Result<Sent, Error> {
        let (id, accepted) = host::send(&self.0)?;
        let accepted = Condition(accepted);
        Ok(Sent { id, accepted })
    }
}

/// Claims the id of a message sent through a provider's API, so that this run gets its receipts.
pub fn track(message_id: &str) -> Result<(), Error> {
    Ok(host::track(message_id)?)
}
