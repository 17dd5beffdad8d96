//! Each run's timeline.

use super::sql::run_sql;
use super::{Store, Tx};
use crate::{Entry, Result, RunKey, Stream, Time, limits};

const PAGE_ENTRIES: i64 = 64;
const TRIM_EVERY: i64 = 1000;

impl Store {
    /// The next few entries with numbers in `(after, up_to]`, with those numbers.
    pub async fn journal(&self, run: &RunKey, after: i64, up_to: i64) -> Result<Vec<(i64, Entry)>> {
        let sql = "SELECT entry, written_at, stream, bytes FROM journal
                   WHERE tenant = $1 AND run = $2 AND entry > $3 AND entry <= $4 ORDER BY entry LIMIT $5";
        let rows = run_sql!(sql, run, after, up_to, PAGE_ENTRIES)
            .all(&self.pool)
            .await?
            .into_iter();
        Ok(rows
            .map(|(number, at, stream, bytes)| (number, Entry { at, stream, bytes }))
            .collect())
    }
}

pub(super) async fn insert(
    tx: &mut Tx<'_>,
    run: &RunKey,
    number: i64,
    at: Time,
    stream: Stream,
    bytes: &[u8],
) -> Result<()> {
    run_sql!(
        "INSERT INTO journal VALUES ($1, $2, $3, $4, $5, $6)",
        run,
        number,
        at,
        stream,
        bytes
    )
    .on(tx.db())
    .await?;
    // Now and then the oldest go, but for a command's output and the start.
    let kept_after = number - limits::LOG_ENTRIES_PER_RUN;
    if number % TRIM_EVERY == 0 && kept_after > 0 {
        let sql =
            "DELETE FROM journal WHERE tenant = $1 AND run = $2 AND entry > $3 AND entry <= $4
                   AND stream NOT IN ('output', 'started')";
        run_sql!(sql, run, kept_after - TRIM_EVERY, kept_after)
            .on(tx.db())
            .await?;
    }
    Ok(())
}

/// Adds an entry from outside the run's own commits.
pub(super) async fn note(tx: &mut Tx<'_>, run: &RunKey, stream: Stream, text: &str) -> Result<()> {
    let sql = "UPDATE runs SET last_entry = last_entry + 1 WHERE tenant = $1 AND run = $2 RETURNING last_entry";
    match run_sql!(sql, run).value(tx.db()).await? {
        Some(number) => insert(tx, run, number, tx.now, stream, text.as_bytes()).await,
        None => Ok(()),
    }
}
