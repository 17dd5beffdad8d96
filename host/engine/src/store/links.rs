//! Resume links, by the hash of their token.

use super::sql::{Db, rows, run_sql, sql};
use super::{SendSignal, Store, Tx, Write};
use crate::{Code, Link, LinkKind, Name, Result, RunKey, Status, TenantId};

rows! {
    pub struct StoredLink {
        run: Name,
        topic: String,
        closed: Option<String>,
        status: Status,
        /// Sealed.
        kind: Vec<u8>,
    }
}

impl StoredLink {
    /// Whoever holds a link is told why it does not work, and nothing else of its run.
    pub fn check_open(&self) -> Result<()> {
        let why = match (self.closed.as_deref(), self.status) {
            (Some("spent"), _) => "this link has already been used",
            (Some("replaced"), _) => "this link has been replaced by a newer one",
            (Some(_), _) | (_, Status::Cancelled | Status::Halted) => {
                "what this link was for has been cancelled"
            }
            (None, status) if status.has_ended() => "what this link was for has ended",
            _ => return Ok(()),
        };
        Err(Code::LinkSpent.error(why))
    }
}

async fn link(db: impl Db<'_>, tenant: TenantId, hash: [u8; 32]) -> Result<StoredLink> {
    let sql = "SELECT l.run, topic, closed, status, kind FROM links l
               JOIN runs r ON r.tenant = l.tenant AND r.run = l.run WHERE l.tenant = $1 AND hash = $2";
    sql!(sql, tenant, hash)
        .one(db)
        .await?
        .ok_or_else(crate::link::not_found)
}

impl Store {
    pub async fn link(&self, tenant: TenantId, hash: [u8; 32]) -> Result<StoredLink> {
        link(&self.pool, tenant, hash).await
    }
}

pub(super) async fn close_all(tx: &mut Tx<'_>, run: &RunKey, why: &str) -> Result<()> {
    let sql = "UPDATE links SET closed = $3 WHERE tenant = $1 AND run = $2 AND closed IS NULL";
    run_sql!(sql, run, why).on(tx.db()).await.map(drop)
}

pub(super) async fn close(tx: &mut Tx<'_>, run: &RunKey, topic: &str, why: &str) -> Result<()> {
    let sql = "UPDATE links SET closed = $4 WHERE tenant = $1 AND run = $2 AND topic = $3 AND closed IS NULL";
    run_sql!(sql, run, topic, why).on(tx.db()).await.map(drop)
}

pub struct UseLink(pub Link, pub SendSignal);

impl Write for UseLink {
    /// The question, if the caller waits for the run's reply.
    type Output = Option<Name>;

    fn tenant(&self) -> TenantId {
        self.0.run.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Option<Name>> {
        let Self(
            Link {
                run,
                topic,
                hash,
                kind,
            },
            message,
        ) = self;
        link(tx.db(), run.tenant, *hash).await?.check_open()?;
        let question = message.apply(tx).await?;
        if !matches!(kind, LinkKind::Callback(callback) if callback.reusable) {
            close(tx, run, topic, "spent").await?;
        }
        Ok(question)
    }

    fn bytes(&self) -> usize {
        self.1.bytes()
    }
}
