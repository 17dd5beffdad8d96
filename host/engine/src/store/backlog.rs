//! What monitoring reads. Each statement's work is bounded, however many runs are parked.

use super::Store;
use super::sql::{across_tenants, rows, run_sql};
use crate::{Result, RunKey, Time};

const MOST_COUNTED: i64 = 10_000;

rows! {
    #[derive(Debug)]
    pub struct Backlog {
        due: i64,
        oldest_due_micros: i64,
        outbox: i64,
        /// SQLite's one node has no row.
        nodes: i64,
    }
}

impl Store {
    pub async fn backlog(&self, now: Time) -> Result<Backlog> {
        // Tenant by tenant, as the index of wake-ups is.
        let sql = "SELECT (SELECT CAST(SUM((SELECT COUNT(*) FROM (
                               SELECT 1 FROM runs r WHERE r.tenant = t.tenant AND wake_at <= $1 ORDER BY wake_at LIMIT $2
                           ) AS few)) AS BIGINT) FROM tenants t) AS due,
                       (SELECT COALESCE($1 - MIN((SELECT MIN(wake_at) FROM runs r WHERE r.tenant = t.tenant AND wake_at <= $1)), 0)
                           FROM tenants t) AS oldest_due_micros,
                       (SELECT COUNT(*) FROM (SELECT 1 FROM outbox LIMIT $2) AS few) AS outbox,
                       (SELECT COUNT(*) FROM nodes) AS nodes";
        let row = across_tenants!(sql, now, MOST_COUNTED)
            .one(self.pool.slow())
            .await?;
        Ok(row.expect("it selects from no table"))
    }

    /// When a run started, and the `traceparent` of what started it.
    pub async fn trace_of(&self, run: &RunKey) -> Result<Option<(Time, Option<String>)>> {
        let sql = "SELECT started_at, trace FROM runs WHERE tenant = $1 AND run = $2";
        run_sql!(sql, run).one(&self.pool).await
    }
}
