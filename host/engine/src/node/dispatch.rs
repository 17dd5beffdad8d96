//! Sends committed requests and mail, and stores each outcome for its run.
//!
//! A request counts as dispatched from its commit. One that a dead node left unanswered
//! may have been acted on, so it is sent again only where that does no harm.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};

use super::Shared;
use super::http_client::HttpClient;
use crate::guest::http::{ErrorCode, Request, Response};
use crate::guest::{Mail, Outbound};
use crate::keys::Sealed;
use crate::store::{Outcome, Outgoing, Settle, ahead_of_disk};
use crate::{Code, Result, TenantId, versioned};

const MAX_IN_FLIGHT: usize = 256;
/// Providers forget idempotency keys after about this long.
const RESEND_WITHIN: Duration = Duration::from_secs(24 * 60 * 60);
/// The simulator's time is not real.
const RETRY_STORE_AFTER: Duration = Duration::from_secs(if cfg!(test) { 0 } else { 1 });

#[derive(Default)]
pub struct Dispatcher {
    pub client: HttpClient,
    tenants: Mutex<HashMap<TenantId, Queue>>,
}

/// Each tenant has its own, so that its slow endpoints hold up no other's requests.
struct Queue {
    requests: Arc<Semaphore>,
    /// Apart, so that a mail server that is away holds up no request.
    mail: Arc<Semaphore>,
    /// Closes when the latest request has been started.
    last_started: Option<oneshot::Receiver<()>>,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            requests: Arc::new(Semaphore::new(MAX_IN_FLIGHT)),
            mail: Arc::new(Semaphore::new(MAX_IN_FLIGHT)),
            last_started: None,
        }
    }
}

impl Shared {
    /// A tenant's requests start in the order of the calls to this. It must be known to be on disk.
    pub(super) fn send(self: &Arc<Self>, outgoing: Outgoing) -> impl Future<Output = ()> + use<> {
        let (starting, started) = oneshot::channel::<()>();
        let mut tenants = self
            .dispatcher
            .tenants
            .lock()
            .expect("no panic holds this lock");
        let queue = tenants.entry(outgoing.run.tenant).or_default();
        let (requests, mails) = (queue.requests.clone(), queue.mail.clone());
        let (shared, previous) = (self.clone(), queue.last_started.replace(started));
        async move {
            if let Some(previous) = previous {
                _ = previous.await;
            }
            let slot = requests.acquire().await;
            let outbound = ahead_of_disk(shared.until_stored(|| shared.load(&outgoing))).await;
            drop(starting);
            let (outcome, note) = match outbound {
                Ok(None) => return,
                Ok(Some(Outbound::Http(request))) => shared.request(&outgoing, request).await,
                Ok(Some(Outbound::Mail(mail))) => {
                    drop(slot);
                    let _slot = mails.acquire().await;
                    shared.mail(mail).await
                }
                Err(error) => (
                    shared.seal(
                        &outgoing,
                        Err(ErrorCode::InternalError(Some(error.to_string()))),
                    ),
                    error.message,
                ),
            };
            let settle = Settle {
                of: outgoing,
                outcome,
                note,
            };
            _ = shared
                .until_stored(|| shared.engine.store.write(settle.clone()))
                .await;
        }
    }

    pub(super) async fn load(
        &self,
        Outgoing { run, topic, .. }: &Outgoing,
    ) -> Result<Option<Outbound>> {
        let open = |sealed: Vec<u8>| {
            versioned::decode(
                &self
                    .engine
                    .keys
                    .open(run, Sealed::Request { topic }, &sealed)?,
            )
        };
        self.engine
            .store
            .request(run, topic)
            .await?
            .map(open)
            .transpose()
    }

    async fn request(&self, outgoing: &Outgoing, request: Request) -> (Outcome, String) {
        // A path or a query may hold a credential.
        let site = request
            .url
            .parse()
            .map(|url: url::Url| url.origin().ascii_serialization())
            .unwrap_or_default();
        let (method, started) = (request.method.clone(), std::time::Instant::now());
        let response = match self
            .why_not_again(outgoing, &request)
            .filter(|_| outgoing.is_interrupted)
        {
            None => self.send_for(&outgoing.run, request).await,
            Some(reason) => Err(ErrorCode::InternalError(Some(format!(
                "outcome unknown: the host stopped during this {method} request, which was not sent again because {reason}"
            )))),
        };
        let status = response.as_ref().ok().map(|response| response.status);
        (self.engine)
            .request_was_tried(&outgoing.run, &method, &site, status, started.elapsed())
            .await;
        let note = match &response {
            Ok(response) => format!(
                "{method} {site}: {} in {} ms",
                response.status,
                started.elapsed().as_millis()
            ),
            Err(error) => format!("{method} {site}: {error:?}"),
        };
        (self.seal(outgoing, response), note)
    }

    fn why_not_again(&self, outgoing: &Outgoing, request: &Request) -> Option<&'static str> {
        match request.is_idempotent() {
            true if self.engine.clock.now().since(outgoing.dispatched_at) <= RESEND_WITHIN => None,
            true => Some("that was more than 24 hours ago"),
            false => Some("it has no Idempotency-Key header"),
        }
    }

    pub(super) fn seal(
        &self,
        Outgoing { run, topic, .. }: &Outgoing,
        response: Result<Response, ErrorCode>,
    ) -> Outcome {
        let seal = |message: &Vec<u8>| {
            self.engine
                .keys
                .seal(run, Sealed::Message { topic }, message)
        };
        Outcome::Response(Response::into_messages(response).iter().map(seal).collect())
    }

    /// Mail is always sent again after a crash, since its `Message-ID` lets a reader drop the copy.
    async fn mail(&self, mail: Mail) -> (Outcome, String) {
        let sent = match &self.config.mailer {
            Some(mailer) => mailer.send(&mail).await,
            None => Err(Code::MailFailed
                .error("the mail was not sent: this host no longer has a mail server")),
        };
        crate::monitor::mail_was_tried(&sent);
        let Mail {
            question,
            message_id,
            to,
            ..
        } = mail;
        let note = format!(
            "mail {message_id} to {}: {}",
            to.join(", "),
            sent.as_ref().map_or_else(|e| &e.message[..], |()| "sent")
        );
        (
            Outcome::Mail {
                question,
                message_id,
                sent,
            },
            note,
        )
    }

    /// Giving up would turn a known outcome into an unknown one.
    pub(super) async fn until_stored<T, F: Future<Output = Result<T>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        loop {
            match attempt().await {
                Err(error) if error.code == Code::Unavailable => self.report(error),
                outcome => return outcome,
            }
            tokio::time::sleep(RETRY_STORE_AFTER).await;
        }
    }
}
