//! Hands mail to an SMTP server.

use std::time::Duration;

use lettre::address::Envelope;
use lettre::message::Mailbox;
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use url::{Host, Url};

use crate::guest::Mail;
use crate::{Code, Error, Result};

/// Between tries, for a server that is away or says "later". Each sends the same `Message-ID`.
const RETRY_AFTER_SECONDS: [u64; 6] = [1, 5, 30, 120, 600, 1800];
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    pub(crate) sender: Mailbox,
}

/// The transport holds a password.
impl std::fmt::Debug for Mailer {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Mailer from {}", self.sender)
    }
}

impl Mailer {
    /// `smtps://` is TLS from the start. `smtp://` insists on STARTTLS, unless the server
    /// is on this machine or the URL ends in `?tls=none`.
    pub fn new(url: &str, sender: &str) -> Result<Self> {
        let invalid = |cause: &dyn std::fmt::Display| {
            Code::InvalidInput.error(format!("the SMTP URL: {cause}"))
        };
        let mut url: Url = url.parse().map_err(|cause| invalid(&cause))?;
        let is_local = match Host::parse(url.host_str().unwrap_or_default())
            .map_err(|cause| invalid(&cause))?
        {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        };
        match url.query() {
            None if url.scheme() == "smtp" && !is_local => url.set_query(Some("tls=required")),
            Some("tls=none") => url.set_query(None),
            _ => {}
        }
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str())
            .map_err(|cause| invalid(&cause))?;
        let sender = sender
            .parse()
            .map_err(|cause| Code::InvalidInput.error(format!("the sender {sender:?}: {cause}")))?;
        Ok(Self {
            transport: transport.build(),
            sender,
        })
    }

    pub(crate) async fn send(&self, mail: &Mail) -> Result<()> {
        let from = mail
            .from
            .as_ref()
            .map(|from| from.parse())
            .transpose()
            .map_err(failed)?;
        let to = mail
            .to
            .iter()
            .map(|to| to.parse())
            .collect::<Result<_, _>>()
            .map_err(failed)?;
        let envelope = Envelope::new(from, to).map_err(failed)?;
        let mut delays = RETRY_AFTER_SECONDS.into_iter();
        loop {
            let error = match tokio::time::timeout(
                ATTEMPT_TIMEOUT,
                self.transport.send_raw(&envelope, &mail.message),
            )
            .await
            {
                Ok(Ok(_)) => return Ok(()),
                Ok(Err(error)) if error.is_permanent() || error.is_client() || error.is_tls() => {
                    return Err(failed(error));
                }
                Ok(Err(error)) => failed(error),
                Err(elapsed) => failed(elapsed),
            };
            tokio::time::sleep(Duration::from_secs(delays.next().ok_or(error)?)).await;
        }
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Code::MailFailed.error(format!("the mail was not sent: {cause}"))
}
