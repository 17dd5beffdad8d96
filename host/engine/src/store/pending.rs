//! The open links that ask a person something.

use super::Store;
use super::sql::{rows, sql};
use crate::{Awaited, Label, Name, Position, Result, TenantId, Time};

/// Takes the links of runs that are over out of the index, so that no end of a run has to.
pub(super) const FORGET_UNANSWERED: &str = "UPDATE links SET asks = NULL WHERE tenant = $1 AND hash IN (
    SELECT hash FROM links l WHERE tenant = $1 AND asks IS NOT NULL AND closed IS NULL AND minted_at < $2
        AND (SELECT status FROM runs r WHERE r.tenant = $1 AND r.run = l.run) IN ('succeeded', 'cancelled', 'halted')
    LIMIT $3)";

rows! {
    pub struct Asked {
        hash: [u8; 32],
        asks: Name,
        minted_at: Time,
        run: Name,
        workflow: Name,
        business_key: Option<Label>,
        waiting_for: Option<String>,
    }
}

impl Asked {
    /// The run's wait for this link, if it is in one.
    pub fn wait(&self) -> Option<Awaited> {
        let waits: Vec<Awaited> = serde_json::from_str(self.waiting_for.as_ref()?).ok()?;
        let is_for_this = |wait: &Awaited| {
            wait.kind == "link" && wait.name.as_deref() == Some(self.asks.as_str())
        };
        waits.into_iter().find(is_for_this)
    }

    pub fn position(&self) -> Position {
        Position(self.minted_at.0, hex::encode(self.hash))
    }
}

impl Store {
    /// Newest first.
    pub async fn asked(
        &self,
        tenant: TenantId,
        after: &Position,
        limit: u32,
    ) -> Result<Vec<Asked>> {
        let sql = "SELECT hash, asks, minted_at, l.run, workflow, business_key, waiting_for FROM (
                       SELECT hash, asks, minted_at, run FROM links
                       WHERE tenant = $1 AND asks IS NOT NULL AND closed IS NULL
                           AND minted_at <= $2 AND (minted_at < $2 OR hash < $3)
                       ORDER BY minted_at DESC, hash DESC LIMIT $4
                   ) AS l CROSS JOIN runs r WHERE r.tenant = $1 AND r.run = l.run ORDER BY minted_at DESC, hash DESC";
        let hash = hex::decode(&after.1).unwrap_or_default();
        sql!(sql, tenant, after.0, hash, i64::from(limit))
            .all(self.pool.slow())
            .await
    }
}
