//! What runs print and log.

use sqlx::{AnyConnection, Row};

use super::{Store, damaged, of_run};
use crate::{Entry, Result, RunKey, Time, limits};

const PAGE_ENTRIES: i64 = 64;
const TRIM_EVERY: i64 = 1000;

impl Store {
    /// The next few entries with numbers in `(after, up_to]`, with those numbers.
    pub async fn journal(&self, run: &RunKey, after: i64, up_to: i64) -> Result<Vec<(i64, Entry)>> {
        let query = of_run(
            "SELECT entry, written_at, stream, bytes FROM journal
             WHERE tenant = $1 AND run = $2 AND entry > $3 AND entry <= $4 ORDER BY entry LIMIT $5",
            run,
        );
        let rows = query
            .bind(after)
            .bind(up_to)
            .bind(PAGE_ENTRIES)
            .fetch_all(&self.pool)
            .await?;
        let entry = |row: sqlx::any::AnyRow| {
            let entry = Entry {
                at: Time(row.try_get(1)?),
                stream: row.try_get::<&str, _>(2)?.parse().map_err(damaged)?,
                bytes: row.try_get(3)?,
            };
            Ok((row.try_get(0)?, entry))
        };
        rows.into_iter().map(entry).collect()
    }
}

/// Adds entries so that the last has the number `last`, and now and then drops old logs.
pub(super) async fn append(
    tx: &mut AnyConnection,
    run: &RunKey,
    entries: &[Entry],
    last: i64,
) -> sqlx::Result<()> {
    let before = last - entries.len() as i64;
    for (number, entry) in (before + 1..).zip(entries) {
        of_run("INSERT INTO journal VALUES ($1, $2, $3, $4, $5, $6)", run)
            .bind(number)
            .bind(entry.at.0)
            .bind(<&str>::from(entry.stream))
            .bind(&entry.bytes)
            .execute(&mut *tx)
            .await?;
    }
    let kept_from = |last: i64| last / TRIM_EVERY * TRIM_EVERY - limits::LOG_ENTRIES_PER_RUN;
    if kept_from(last) > kept_from(before).max(0) {
        let sql = "DELETE FROM journal
                   WHERE tenant = $1 AND run = $2 AND entry > $3 AND entry <= $4 AND stream <> 'output'";
        of_run(sql, run)
            .bind(kept_from(before))
            .bind(kept_from(last))
            .execute(tx)
            .await?;
    }
    Ok(())
}
