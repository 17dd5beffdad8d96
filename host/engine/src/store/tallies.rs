//! Counts of runs, by the hour of their start, status, workflow, version and kind of wait.
//!
//! Triggers keep them, so they are exact whichever statement changes a run, and a park that leaves those
//! as they were writes none. On PostgreSQL each connection adds to rows of its own, so that no
//! commit waits for another's. One row may thus be negative, and only sums mean anything.

use super::db::Dialect;
use super::filter::Values;
use super::sql::sql;
use super::{Digest, Store, Tx, Write};
use crate::{Name, Result, RunFilter, Status, TenantId, Time};

/// In microseconds.
pub const HOUR: i64 = 3_600_000_000;
const FOLD_ROWS: i64 = 200;

const ADD: &str = "ON CONFLICT (tenant, hour, status, workflow, program, waits, writer)
                   DO UPDATE SET runs = tallies.runs + excluded.runs";

/// The first four letters of the kind of a run's wait, or `*` if it has several. Reading JSON would cost each park more.
fn waits(row: &str) -> String {
    format!(
        "CASE WHEN {row}.waiting_for LIKE '%}},{{%' THEN '*' ELSE COALESCE(substr({row}.waiting_for, 11, 4), '') END"
    )
}

/// The last part of the schema.
pub fn triggers(dialect: Dialect) -> String {
    let writer = match dialect {
        Dialect::Sqlite => "0",
        // A row that one transaction updates gets slower each time, so a long one moves on to fresh rows.
        Dialect::Postgres => {
            "pg_backend_pid() + set_config('hibernal.tallied',
                 (COALESCE(NULLIF(current_setting('hibernal.tallied', true), ''), '0')::bigint + 1)::text, true
             )::bigint / 256 * 4294967296"
        }
    };
    let [less, more] = [("OLD", -1), ("NEW", 1)].map(|(row, change)| {
        format!(
            "INSERT INTO tallies VALUES ({row}.tenant, {row}.started_at / {HOUR}, {row}.status,
                 {row}.workflow, {row}.program, {}, {writer}, {change}) {ADD};",
            waits(row)
        )
    });
    let moved = format!(
        "WHEN (OLD.status <> NEW.status OR OLD.program <> NEW.program OR {} <> {})",
        waits("OLD"),
        waits("NEW")
    );
    let triggers = [
        ("tally_added", "INSERT", "", more.clone()),
        ("tally_removed", "DELETE", "", less.clone()),
        (
            "tally_moved",
            "UPDATE OF status, program, waiting_for",
            &moved,
            less + &more,
        ),
    ];
    let create = |(name, event, when, body)| {
        let head = format!("CREATE TRIGGER {name} AFTER {event} ON runs FOR EACH ROW {when}");
        match dialect {
            Dialect::Sqlite => format!("{head} BEGIN {body} END;"),
            Dialect::Postgres => format!(
                "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NULL; END $$;
                 {head} EXECUTE FUNCTION {name}();"
            ),
        }
    };
    triggers.map(create).concat()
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

/// Merges some of the rows that connections wrote for themselves, and drops some that count nothing.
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
             RETURNING hour, status, workflow, program, waits, runs"
        );
        let taken: Vec<(i64, Status, Name, Digest, String, i64)> =
            sql!(take, self.0, FOLD_ROWS).all(tx.db()).await?;
        let may_be_more = taken.len() as i64 == FOLD_ROWS;
        for (hour, status, workflow, program, waits, runs) in
            taken.into_iter().filter(|row| row.5 != 0)
        {
            let add = format!("INSERT INTO tallies VALUES ($1, $2, $3, $4, $5, $6, 0, $7) {ADD}");
            sql!(add, self.0, hour, status, workflow, program, waits, runs)
                .on(tx.db())
                .await?;
        }
        Ok(may_be_more)
    }
}
