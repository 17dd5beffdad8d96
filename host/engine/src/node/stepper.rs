//! A node with no scheduler and no network, whose owner takes it through one slice at a time.

use std::sync::Arc;

use tokio::sync::{broadcast, mpsc};

use super::{NodeConfig, Scope, Shared};
use crate::guest::http::{ErrorCode, Request, Response};
use crate::guest::{Mail, Outbound};
use crate::store::{NodeId, Outcome, Settle};
use crate::{Engine, Result, RunKey, TenantId, Time};

/// Stands in for the servers that runs reach.
pub(crate) trait Outside {
    fn request(&mut self, request: Request) -> Result<Response, ErrorCode>;
    fn mail(&mut self, mail: &Mail) -> Result<()>;
}

pub(crate) struct Stepper(Arc<Shared>);

impl Stepper {
    pub fn new(engine: Arc<Engine>, config: NodeConfig) -> Result<Self> {
        let (notes, updates) = (mpsc::unbounded_channel().0, broadcast::Sender::new(1));
        Shared::new(engine, config, notes, updates).map(Self)
    }

    pub async fn next_wake(&self, tenant: TenantId) -> Result<Option<(Time, RunKey)>> {
        let store = &self.0.engine.store;
        let mut first = store
            .next_wakes(tenant, &Scope::All, NodeId::NONE, Time::default(), 1)
            .await?;
        Ok(first.pop().map(|(time, id)| (time, tenant.run(id))))
    }

    /// Commits a slice, and then the outcomes of what it sent.
    pub async fn advance(&self, run: &RunKey, outside: &mut impl Outside) -> Result<()> {
        for of in self.0.advance(run).await?.1 {
            let outcome = match self.0.load(&of).await? {
                Some(Outbound::Http(mut request)) => {
                    let filled = self
                        .0
                        .fill_in_secrets(run, &self.0.config.grants, &mut request)
                        .await;
                    let response = filled
                        .map_err(|(code, _)| code)
                        .and_then(|_| outside.request(request));
                    self.0.seal(&of, response)
                }
                Some(Outbound::Mail(mail)) => Outcome::Mail {
                    sent: outside.mail(&mail),
                    question: mail.question,
                    message_id: mail.message_id,
                },
                None => continue,
            };
            let note = "answered by the scenario".to_owned();
            self.0
                .engine
                .store
                .write(Settle { of, outcome, note })
                .await?;
        }
        Ok(())
    }
}
