//! Each run's timeline. Its last few entries are lines of JSON in the run's own row, which a
//! commit writes anyway. They move to the `journal` table once they are many.

use super::sql::run_sql;
use super::{Store, Tx, damaged};
use crate::{Entry, Result, RunKey, Stream, Time, limits};

const PAGE_ENTRIES: i64 = 64;
const TRIM_EVERY: i64 = 1000;
const RECENT_BYTES: usize = 640;

impl Store {
    /// The next few entries with numbers in `(after, up_to]`, with those numbers.
    pub async fn journal(&self, run: &RunKey, after: i64, up_to: i64) -> Result<Vec<(i64, Entry)>> {
        // First, since entries move from here to the table.
        let (older_to, recent) = recent(&self.pool, run).await?;
        let sql = "SELECT entry, written_at, stream, bytes FROM journal
                   WHERE tenant = $1 AND run = $2 AND entry > $3 AND entry <= $4 ORDER BY entry LIMIT $5";
        let older = match after < older_to {
            true => {
                run_sql!(sql, run, after, up_to.min(older_to), PAGE_ENTRIES)
                    .all(&self.pool)
                    .await?
            }
            false => Vec::new(),
        };
        let older = (older.into_iter())
            .map(|(number, at, stream, bytes)| (number, Entry { at, stream, bytes }));
        let recent = (older_to + 1..)
            .zip(recent)
            .filter(|(number, _)| after < *number && *number <= up_to);
        Ok(older.chain(recent).take(PAGE_ENTRIES as usize).collect())
    }
}

/// Entries on their way in. A statement adds their count to `last_entry`, and their lines to `recent`.
pub(super) struct Addition<'a> {
    entries: &'a [Entry],
    /// Empty if they are too large, or not text.
    pub lines: String,
}

impl<'a> Addition<'a> {
    pub fn of(entries: &'a [Entry]) -> Self {
        let bytes = entries.iter().map(|entry| entry.bytes.len() + 32).sum();
        let lines = || {
            let mut lines = Vec::with_capacity(bytes);
            for Entry { at, stream, bytes } in entries {
                let line = (at.0, stream, str::from_utf8(bytes).ok()?);
                serde_json::to_writer(&mut lines, &line).ok()?;
                lines.push(b'\n');
            }
            String::from_utf8(lines).ok()
        };
        let lines = (bytes <= RECENT_BYTES).then(lines);
        Self {
            entries,
            lines: lines.flatten().unwrap_or_default(),
        }
    }

    pub fn count(&self) -> i64 {
        self.entries.len() as i64
    }

    /// After that statement, which left `recent` this long. Gives how long it is now.
    pub async fn finish(&self, tx: &mut Tx<'_>, run: &RunKey, recent_bytes: i64) -> Result<i64> {
        let left_out = if self.lines.is_empty() {
            self.entries
        } else {
            &[]
        };
        if left_out.is_empty() && recent_bytes as usize <= RECENT_BYTES {
            return Ok(recent_bytes);
        }
        Box::pin(move_to_table(tx, run, left_out)).await.map(|()| 0)
    }
}

async fn move_to_table(tx: &Tx<'_>, run: &RunKey, left_out: &[Entry]) -> Result<()> {
    let (before, recent) = recent(tx.db(), run).await?;
    let numbers = before + 1 - left_out.len() as i64..;
    let inserts = numbers
        .zip(recent.iter().chain(left_out))
        .map(|(number, entry)| insert(tx, run, number, entry));
    futures_util::future::try_join_all(Vec::from_iter(inserts)).await?;
    if !recent.is_empty() {
        run_sql!(
            "UPDATE runs SET recent = '' WHERE tenant = $1 AND run = $2",
            run
        )
        .on(tx.db())
        .await?;
    }
    Ok(())
}

/// With the number of the entry before them.
async fn recent(db: impl super::sql::Db<'_>, run: &RunKey) -> Result<(i64, Vec<Entry>)> {
    let sql = "SELECT last_entry, recent FROM runs WHERE tenant = $1 AND run = $2";
    let (last, lines): (i64, String) = run_sql!(sql, run).one(db).await?.unwrap_or_default();
    let entry = |line| {
        let (at, stream, text): (i64, Stream, String) =
            serde_json::from_str(line).map_err(damaged)?;
        Ok(Entry {
            at: Time(at),
            stream,
            bytes: text.into(),
        })
    };
    let entries: Vec<_> = lines.lines().map(entry).collect::<Result<_>>()?;
    Ok((last - entries.len() as i64, entries))
}

async fn insert(tx: &Tx<'_>, run: &RunKey, number: i64, entry: &Entry) -> Result<()> {
    let sql = "INSERT INTO journal VALUES ($1, $2, $3, $4, $5, $6)";
    run_sql!(sql, run, number, entry.at, entry.stream, entry.bytes)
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
    let entry = [Entry {
        at: tx.now,
        stream,
        bytes: text.into(),
    }];
    let addition = Addition::of(&entry);
    let sql = "UPDATE runs SET last_entry = last_entry + 1, recent = recent || $3 WHERE tenant = $1 AND run = $2
               RETURNING octet_length(recent)";
    match run_sql!(sql, run, addition.lines).value(tx.db()).await? {
        Some(recent_bytes) => addition.finish(tx, run, recent_bytes).await.map(drop),
        None => Ok(()),
    }
}

/// A warning from the host, in a run's timeline.
pub struct Warn(pub RunKey, pub String);

impl super::Write for Warn {
    type Output = ();

    fn tenant(&self) -> crate::TenantId {
        self.0.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        note(tx, &self.0, Stream::Warn, &self.1).await
    }
}
