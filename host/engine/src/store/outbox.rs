//! Requests and mail that were committed with a slice, and whose outcome is not yet known.

use std::sync::Arc;

use super::inbox::deliver;
use super::nodes::in_family;
use super::sql::{across_tenants, run_sql, sql};
use super::{NodeId, Store, Tx, Write, journal, questions};
use crate::{Label, Name, Result, RunKey, Scope, Stream, TenantId, Time};

#[derive(Clone)]
pub struct Outgoing {
    pub run: RunKey,
    pub topic: String,
    pub dispatched_at: Time,
    /// Whether another process committed it, and so may have sent it.
    pub is_interrupted: bool,
}

impl Store {
    /// Those that the node has claimed, in the order in which they were made.
    pub async fn unanswered(&self, scope: &Scope, node: NodeId) -> Result<Vec<Outgoing>> {
        let query = match scope {
            Scope::All => across_tenants!(
                "SELECT tenant, run, topic, dispatched_at, sender FROM outbox WHERE node = $1 OR $1 = 0 ORDER BY dispatched_at, position",
                node
            ),
            Scope::Run(run) => run_sql!(
                concat!(
                    "SELECT tenant, run, topic, dispatched_at, sender FROM outbox WHERE tenant = $1 AND (node = $3 OR $3 = 0) AND ",
                    in_family!(),
                    " ORDER BY dispatched_at, position"
                ),
                run,
                node
            ),
        };
        let rows: Vec<(TenantId, Name, String, Time, NodeId)> = query.all(self.pool.slow()).await?;
        let outgoing =
            |(tenant, id, topic, dispatched_at, sender): (TenantId, _, _, _, _)| Outgoing {
                run: tenant.run(id),
                topic,
                dispatched_at,
                is_interrupted: sender != self.node,
            };
        Ok(rows.into_iter().map(outgoing).collect())
    }

    /// None once its run has been halted.
    pub async fn request(&self, run: &RunKey, topic: &str) -> Result<Option<Vec<u8>>> {
        run_sql!(
            "SELECT bytes FROM outbox WHERE tenant = $1 AND run = $2 AND topic = $3",
            run,
            topic
        )
        .value(&self.pool)
        .await
    }

    /// The run that may wait for this message's receipts.
    pub async fn sender_of(&self, tenant: TenantId, message_id: &Label) -> Result<Option<Name>> {
        sql!(
            "SELECT run FROM sent_messages WHERE tenant = $1 AND message_id = $2",
            tenant,
            message_id
        )
        .value(&self.pool)
        .await
    }
}

/// Stores an outcome, once.
#[derive(Clone)]
pub struct Settle {
    pub of: Outgoing,
    pub outcome: Outcome,
    /// For the timeline.
    pub note: String,
}

#[derive(Clone)]
pub enum Outcome {
    /// Sealed, for the inbox.
    Response(Arc<[Vec<u8>]>),
    Mail {
        question: Name,
        message_id: Label,
        sent: Result<()>,
    },
}

impl Write for Settle {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.of.run.tenant
    }

    fn only_run(&self) -> Option<&Name> {
        Some(&self.of.run.id)
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        let Outgoing { run, topic, .. } = &self.of;
        let sql =
            "DELETE FROM outbox WHERE tenant = $1 AND run = $2 AND topic = $3 RETURNING wanted";
        let Some(wanted) = run_sql!(sql, run, topic).value::<i64>(tx.db()).await? else {
            return Ok(());
        };
        journal::note(tx, run, Stream::Request, &self.note).await?;
        match &self.outcome {
            Outcome::Response(messages) if wanted == 1 => {
                deliver(tx, run, topic, messages, 0).await.map(drop)
            }
            Outcome::Response(_) => Ok(()),
            Outcome::Mail {
                question,
                message_id,
                sent,
            } => {
                if sent.is_err() {
                    let sql = "DELETE FROM sent_messages WHERE tenant = $1 AND run = $2 AND message_id = $3";
                    run_sql!(sql, run, message_id).on(tx.db()).await?;
                }
                questions::answer(
                    tx,
                    run.tenant,
                    question,
                    &sent.clone().map(|()| "null".to_owned()),
                )
                .await
            }
        }
    }

    fn bytes(&self) -> usize {
        match &self.outcome {
            Outcome::Response(messages) => messages.iter().map(Vec::len).sum(),
            Outcome::Mail { .. } => 0,
        }
    }
}
