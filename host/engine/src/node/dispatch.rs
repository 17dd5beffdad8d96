//! Sends committed requests, and puts each outcome in its run's inbox.
//!
//! A request counts as dispatched from its commit. One that a dead node left unanswered
//! may have been acted on, so it is sent again only where that does no harm.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};

use super::Shared;
use super::http_client::HttpClient;
use crate::guest::http::{ErrorCode, Request, Response};
use crate::keys::Sealed;
use crate::store::{Answer, Outgoing};
use crate::{Code, Result};

const MAX_IN_FLIGHT: usize = 256;
/// Providers forget idempotency keys after about this long.
const RESEND_WITHIN: Duration = Duration::from_secs(24 * 60 * 60);
const RETRY_STORE_AFTER: Duration = Duration::from_secs(1);

pub struct Dispatcher {
    client: HttpClient,
    in_flight: Semaphore,
    /// Closes when the latest request has been started.
    last_started: Mutex<Option<oneshot::Receiver<()>>>,
}

impl Default for Dispatcher {
    fn default() -> Self {
        Self {
            client: HttpClient::default(),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            last_started: Mutex::default(),
        }
    }
}

impl Shared {
    /// Requests start in the order of the calls to this.
    pub(super) fn send(
        self: &Arc<Self>,
        outgoing: Outgoing,
        interrupted: bool,
    ) -> impl Future<Output = ()> + use<> {
        let (starting, started) = oneshot::channel();
        let previous = self
            .dispatcher
            .last_started
            .lock()
            .expect("no panic holds this lock")
            .replace(started);
        let shared = self.clone();
        async move {
            if let Some(previous) = previous {
                _ = previous.await;
            }
            let _slot = shared.dispatcher.in_flight.acquire().await;
            let request = shared.until_stored(|| shared.load(&outgoing)).await;
            drop(starting);
            let response = match request {
                Ok(request) if interrupted => shared.resend(&outgoing, request).await,
                Ok(request) => shared.dispatcher.client.send(request).await,
                Err(error) => Err(ErrorCode::InternalError(Some(error.message))),
            };
            let what = Sealed::Message {
                topic: &outgoing.topic,
            };
            let messages = Response::into_messages(response);
            let answer = Answer {
                messages: messages
                    .iter()
                    .map(|m| shared.engine.keys.seal(&outgoing.run, what, m))
                    .collect(),
                to: outgoing.clone(),
                now: shared.engine.clock.now(),
            };
            _ = shared
                .until_stored(|| shared.engine.store.write(answer.clone()))
                .await;
        }
    }

    async fn load(&self, Outgoing { run, topic, .. }: &Outgoing) -> Result<Request> {
        let sealed = self
            .engine
            .store
            .request(run, topic)
            .await?
            .unwrap_or_default();
        Request::decode(
            &self
                .engine
                .keys
                .open(run, Sealed::Request { topic }, &sealed)?,
        )
    }

    async fn resend(&self, outgoing: &Outgoing, request: Request) -> Result<Response, ErrorCode> {
        let age = self.engine.clock.now().since(outgoing.dispatched_at);
        let reason = match request.is_idempotent() {
            true if age <= RESEND_WITHIN => return self.dispatcher.client.send(request).await,
            true => "that was more than 24 hours ago",
            false => "it has no Idempotency-Key header",
        };
        Err(ErrorCode::InternalError(Some(format!(
            "outcome unknown: the host stopped during this {} request, which was not sent again because {reason}",
            request.method
        ))))
    }

    /// Giving up would turn a known outcome into an unknown one.
    async fn until_stored<T, F: Future<Output = Result<T>>>(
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
