//! Counts of runs, by the hour of their start, status, workflow, version and kind of wait.
//!
//! Each statement that changes any of those notes it, and a transaction adds up its notes at its end.
//! On PostgreSQL each committer adds to rows of its own, so that no commit waits for another's.
//! One row may thus be negative, and only sums mean anything.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;

use super::db::{Connection, Dialect};
use super::filter::Values;
use super::sql::{FromRow, rows, run_sql, sql};
use super::{Digest, Store, Tx, Write};
use crate::{Name, Result, RunFilter, RunKey, Status, TenantId, Time};

/// In microseconds.
pub const HOUR: i64 = 3_600_000_000;
const FOLD_ROWS: i64 = 200;

rows! {
    /// A row of `tallies`, but for its count.
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    pub struct Tally {
        tenant: TenantId,
        hour: i64,
        status: Status,
        workflow: Name,
        program: Digest,
        /// The first four letters of the kind of wait, or `*` if there are several.
        waits: String,
    }
}

impl Tally {
    pub fn of(
        tenant: TenantId,
        started_at: Time,
        workflow: &Name,
        program: Digest,
        status: Status,
        waiting_for: Option<&str>,
    ) -> Self {
        let waits = match waiting_for.and_then(|json| json.strip_prefix(r#"[{"kind":""#)) {
            Some(rest) if rest.contains(r#"},{"kind":""#) => "*",
            rest => rest.and_then(|rest| rest.get(..4)).unwrap_or_default(),
        };
        Self {
            tenant,
            hour: started_at.0 / HOUR,
            status,
            workflow: workflow.clone(),
            program,
            waits: waits.to_owned(),
        }
    }

    async fn add(&self, db: &Connection, writer: i64, runs: i64) -> Result<()> {
        let sql = "INSERT INTO tallies VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                   ON CONFLICT (tenant, hour, status, workflow, program, waits, writer)
                   DO UPDATE SET runs = tallies.runs + excluded.runs";
        sql!(
            sql,
            self.tenant,
            self.hour,
            self.status,
            self.workflow,
            self.program,
            self.waits,
            writer,
            runs
        )
        .together()
        .on(db)
        .await
        .map(drop)
    }
}

/// For a statement that may change what a run is counted under, or delete it.
pub(super) async fn around<T>(
    tx: &mut Tx<'_>,
    run: &RunKey,
    change: impl Future<Output = Result<T>>,
) -> Result<T> {
    count(tx, run, -1).await?;
    let changed = change.await?;
    count(tx, run, 1).await?;
    Ok(changed)
}

async fn count(tx: &mut Tx<'_>, run: &RunKey, change: i64) -> Result<()> {
    let sql = "SELECT started_at, workflow, program, status, waiting_for FROM runs WHERE tenant = $1 AND run = $2";
    let row: Option<(_, _, _, _, Option<String>)> = run_sql!(sql, run).one(tx.db()).await?;
    if let Some((started_at, workflow, program, status, waits)) = row {
        tx.count(
            Tally::of(
                run.tenant,
                started_at,
                &workflow,
                program,
                status,
                waits.as_deref(),
            ),
            change,
        );
    }
    Ok(())
}

pub(super) async fn add_up(db: &Connection, writer: i64, noted: Vec<(Tally, i64)>) -> Result<()> {
    let mut sums = BTreeMap::<_, i64>::new();
    for (tally, change) in noted {
        *sums.entry(tally).or_default() += change;
    }
    let changed = sums.iter().filter(|(_, runs)| **runs != 0);
    let adding = Vec::from_iter(changed.map(|(tally, runs)| tally.add(db, writer, *runs)));
    try_join_all(adding).await.map(drop)
}

impl Store {
    /// For each workflow, version and status, how many runs meet the filter's status and workflow.
    pub async fn tallies(
        &self,
        tenant: TenantId,
        filter: &RunFilter,
    ) -> Result<Vec<(Name, Digest, Status, i64)>> {
        let mut values = Values::default();
        let text = format!(
            "SELECT workflow, program, status, CAST(SUM(runs) AS BIGINT) FROM tallies WHERE tenant = $1 {}
             GROUP BY workflow, program, status HAVING SUM(runs) > 0 ORDER BY workflow, program, status",
            values.tallied(filter)
        );
        values.statement(text, tenant).all(self.pool.slow()).await
    }

    /// For each hour from that of `since` on, how many of the runs that started in it now have each status.
    pub async fn history(&self, tenant: TenantId, since: Time) -> Result<Vec<(Time, Status, i64)>> {
        let sql = "SELECT hour * $3, status, CAST(SUM(runs) AS BIGINT) FROM tallies WHERE tenant = $1 AND hour >= $2
                   GROUP BY hour, status HAVING SUM(runs) > 0 ORDER BY hour, status";
        sql!(sql, tenant, since.0 / HOUR, HOUR)
            .all(self.pool.slow())
            .await
    }

    /// How many runs fall due from the first time until before the second, counting no further than `most`.
    pub async fn due_between(
        &self,
        tenant: TenantId,
        from: Time,
        until: Time,
        most: i64,
    ) -> Result<i64> {
        let sql = "SELECT COUNT(*) FROM
                   (SELECT 1 FROM runs WHERE tenant = $1 AND wake_at >= $2 AND wake_at < $3 LIMIT $4) AS due";
        let count = sql!(sql, tenant, from, until, most).value(self.pool.slow());
        Ok(count.await?.unwrap_or(0))
    }
}

/// Merges some of the rows that committers wrote for themselves, and drops some that count nothing.
pub(super) struct FoldTallies(pub TenantId, pub Dialect);

impl Write for FoldTallies {
    /// Whether there may be more.
    type Output = bool;

    fn tenant(&self) -> TenantId {
        self.0
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<bool> {
        let unless_in_use = match self.1 {
            Dialect::Sqlite => "",
            Dialect::Postgres => "FOR UPDATE SKIP LOCKED",
        };
        let take = format!(
            "DELETE FROM tallies WHERE (tenant, hour, status, workflow, program, waits, writer) IN (
                 SELECT tenant, hour, status, workflow, program, waits, writer FROM tallies
                 WHERE tenant = $1 AND (writer <> 0 OR runs = 0) LIMIT $2 {unless_in_use})
             RETURNING tenant, hour, status, workflow, program, waits, runs"
        );
        let taken = sql!(take, self.0, FOLD_ROWS).rows(tx.db()).await?;
        let may_be_more = taken.len() as i64 == FOLD_ROWS;
        for mut row in taken {
            let (tally, runs) = (Tally::from_row(&mut row)?, row.take("runs")?);
            if runs != 0 {
                tally.add(tx.db(), 0, runs).await?;
            }
        }
        Ok(may_be_more)
    }
}
