//! The one transaction that ends a slice.

use sqlx::{AnyConnection, Row};

use super::runs::set_input;
use super::{Digest, Store, Write, journal, of_run, time};
use crate::{Awaited, Entry, Failure, Json, Result, RunKey, Status, Time};

/// More pieces than this are written ahead of the commit, so that they hold up no other run's.
const STAGE_BYTES: usize = 2 << 20;

pub type StoredPiece = (u64, Vec<u8>);

pub struct Commit {
    pub run: RunKey,
    /// The version that the slice started from. If the run has moved on, nothing is stored.
    pub version: i64,
    /// The last message that had arrived then. A later one wakes a listening run at once.
    pub seen_message: i64,
    pub now: Time,
    pub deadline: Option<Time>,
    pub journal: Vec<Entry>,
    /// Signals taken, by topic and number.
    pub taken: Vec<(String, i64)>,
    /// Requests to send, by the topic of their outcome. They count as dispatched from now.
    pub requests: Vec<(String, Vec<u8>)>,
    /// Topics of requests whose outcome the run no longer needs.
    pub abandoned: Vec<String>,
    pub next: Next,
}

pub enum Next {
    Parked(Parked),
    Succeeded(Option<Json>),
    /// The last snapshot stays.
    Failed(Failure),
    HandedOver {
        program: Digest,
        input: Json,
    },
}

pub struct Parked {
    pub status: Status,
    pub waiting_for: Vec<Awaited>,
    pub wake_at: Option<Time>,
    pub listening: bool,
    pub snapshot: Vec<u8>,
    pub added: Vec<StoredPiece>,
    pub removed: Vec<u64>,
}

impl Next {
    pub fn status(&self) -> Status {
        match self {
            Self::Parked(parked) => parked.status,
            Self::Succeeded(_) => Status::Succeeded,
            Self::Failed(_) => Status::Failed,
            Self::HandedOver { .. } => Status::Running,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Committed {
    pub wake_at: Option<Time>,
    pub last_entry: i64,
    staged_in: Option<i64>,
}

impl Store {
    /// None if the slice was stale.
    pub async fn commit(&self, mut commit: Commit) -> Result<Option<Committed>> {
        let writer = PieceWriter {
            run: commit.run.clone(),
            version: commit.version,
            attempt: rand::random(),
        };
        if let Next::Parked(Parked { added, .. }) = &mut commit.next {
            let mut left = bytes_of(added);
            while left > STAGE_BYTES {
                let mut pieces = Vec::new();
                while bytes_of(&pieces) < STAGE_BYTES
                    && let Some(piece) = added.pop()
                {
                    pieces.push(piece);
                }
                left -= bytes_of(&pieces);
                if !self.write(Stage(writer.clone(), pieces)).await? {
                    return Ok(None);
                }
            }
        }
        self.write(Fenced { commit, writer }).await
    }
}

fn bytes_of<K>(items: &[(K, Vec<u8>)]) -> usize {
    items.iter().map(|(_, bytes)| bytes.len()).sum()
}

#[derive(Clone)]
struct PieceWriter {
    run: RunKey,
    version: i64,
    attempt: i64,
}

impl PieceWriter {
    async fn insert(&self, tx: &mut AnyConnection, pieces: &[StoredPiece]) -> sqlx::Result<()> {
        for (id, bytes) in pieces {
            let insert = of_run(
                "INSERT INTO pieces VALUES ($1, $2, $3, $4, $5, $6)",
                &self.run,
            );
            insert
                .bind(id.cast_signed())
                .bind(self.version)
                .bind(self.attempt)
                .bind(bytes)
                .execute(&mut *tx)
                .await?;
        }
        Ok(())
    }

    /// Drops what earlier tries at this slice staged before they died.
    async fn drop_other_attempts(&self, tx: &mut AnyConnection) -> sqlx::Result<()> {
        let sql =
            "DELETE FROM pieces WHERE tenant = $1 AND run = $2 AND version = $3 AND attempt <> $4";
        of_run(sql, &self.run)
            .bind(self.version)
            .bind(self.attempt)
            .execute(tx)
            .await
            .map(drop)
    }
}

struct Stage(PieceWriter, Vec<StoredPiece>);

impl Write for Stage {
    /// False if the slice is stale.
    type Output = bool;

    async fn apply(&self, tx: &mut AnyConnection) -> sqlx::Result<bool> {
        let Self(writer, pieces) = self;
        let lock = of_run(
            "UPDATE runs SET staged_in = version WHERE tenant = $1 AND run = $2 AND version = $3",
            &writer.run,
        );
        let current = lock
            .bind(writer.version)
            .execute(&mut *tx)
            .await?
            .rows_affected()
            == 1;
        if current {
            writer.insert(tx, pieces).await?;
        }
        Ok(current)
    }

    fn bytes(&self) -> usize {
        bytes_of(&self.1)
    }
}

struct Fenced {
    commit: Commit,
    writer: PieceWriter,
}

impl Write for Fenced {
    type Output = Option<Committed>;

    async fn apply(&self, tx: &mut AnyConnection) -> sqlx::Result<Self::Output> {
        let Commit { run, next, .. } = &self.commit;
        let Some(committed) = self.commit.update_run(tx).await? else {
            return Ok(None);
        };
        if committed.staged_in == Some(self.commit.version) {
            self.writer.drop_other_attempts(tx).await?;
        }
        journal::append(tx, run, &self.commit.journal, committed.last_entry).await?;
        self.commit.update_messages(tx).await?;
        let cleared: &[&'static str] = match next {
            Next::Parked(parked) => {
                self.writer.insert(tx, &parked.added).await?;
                for id in &parked.removed {
                    let delete = of_run(
                        "DELETE FROM pieces WHERE tenant = $1 AND run = $2 AND piece = $3",
                        run,
                    );
                    delete.bind(id.cast_signed()).execute(&mut *tx).await?;
                }
                &[]
            }
            Next::Failed(_) => &[],
            Next::Succeeded(_) => &[
                DROP_PIECES,
                "DELETE FROM inbox WHERE tenant = $1 AND run = $2",
            ],
            Next::HandedOver { input, .. } => {
                set_input(tx, run, input).await?;
                &[
                    DROP_PIECES,
                    "UPDATE outbox SET wanted = 0 WHERE tenant = $1 AND run = $2",
                    "DELETE FROM inbox WHERE tenant = $1 AND run = $2 AND topic LIKE 'response:%'",
                ]
            }
        };
        for sql in cleared {
            of_run(sql, run).execute(&mut *tx).await?;
        }
        Ok(Some(committed))
    }

    fn bytes(&self) -> usize {
        let saved = match &self.commit.next {
            Next::Parked(parked) => parked.snapshot.len() + bytes_of(&parked.added),
            Next::Succeeded(Some(json)) | Next::HandedOver { input: json, .. } => {
                json.as_str().len()
            }
            _ => 0,
        };
        let journal: usize = self
            .commit
            .journal
            .iter()
            .map(|entry| entry.bytes.len())
            .sum();
        saved + journal + bytes_of(&self.commit.requests)
    }
}

const DROP_PIECES: &str = "DELETE FROM pieces WHERE tenant = $1 AND run = $2";

impl Commit {
    async fn update_run(&self, tx: &mut AnyConnection) -> sqlx::Result<Option<Committed>> {
        let (mut parked, mut result, mut failure, mut program) = (None, None, None, None);
        match &self.next {
            Next::Parked(it) => parked = Some(it),
            Next::Succeeded(it) => result = it.as_ref().map(Json::as_str),
            Next::Failed(it) => failure = Some(to_json(it)),
            Next::HandedOver { program: it, .. } => program = Some(&it[..]),
        }
        let wake_at = match parked {
            Some(parked) => parked.wake_at.into_iter().chain(self.deadline).min(),
            None => program.map(|_| self.now),
        };
        let update = of_run(
            "UPDATE runs SET version = version + 1, status = $4, updated_at = $5, listening = $6,
                 wake_at = CASE WHEN $6 = 1 AND last_message > $7 THEN $5 ELSE $8 END,
                 deadline = $9, waiting_for = $10, result = $11, failure = $12,
                 snapshot = CASE WHEN $12 IS NULL THEN $13 ELSE snapshot END,
                 program = COALESCE($14, program), parks = parks + $15, handovers = handovers + $16,
                 last_entry = last_entry + $17, pending_signals = pending_signals - $18
             WHERE tenant = $1 AND run = $2 AND version = $3
             RETURNING wake_at, last_entry, staged_in",
            &self.run,
        )
        .bind(self.version)
        .bind(<&str>::from(self.next.status()))
        .bind(self.now.0)
        .bind(i64::from(parked.is_some_and(|parked| parked.listening)))
        .bind(self.seen_message)
        .bind(wake_at.map(|time| time.0))
        .bind(self.deadline.map(|time| time.0))
        .bind(parked.map(|parked| to_json(&parked.waiting_for)))
        .bind(result)
        .bind(failure)
        .bind(parked.map(|parked| &parked.snapshot[..]))
        .bind(program)
        .bind(i64::from(parked.is_some()))
        .bind(i64::from(program.is_some()))
        .bind(self.journal.len() as i64)
        .bind(self.taken.len() as i64)
        .try_map(|row| {
            Ok(Committed {
                wake_at: time(&row, "wake_at")?,
                last_entry: row.try_get("last_entry")?,
                staged_in: row.try_get("staged_in")?,
            })
        });
        Ok(update.fetch_all(tx).await?.pop())
    }

    async fn update_messages(&self, tx: &mut AnyConnection) -> sqlx::Result<()> {
        let run = &self.run;
        for (topic, message) in &self.taken {
            let sql =
                "DELETE FROM inbox WHERE tenant = $1 AND run = $2 AND topic = $3 AND message = $4";
            of_run(sql, run)
                .bind(topic)
                .bind(message)
                .execute(&mut *tx)
                .await?;
        }
        for (position, (topic, bytes)) in (0i64..).zip(&self.requests) {
            let sql = "INSERT INTO outbox (tenant, run, topic, dispatched_at, position, bytes) VALUES ($1, $2, $3, $4, $5, $6)";
            of_run(sql, run)
                .bind(topic)
                .bind(self.now.0)
                .bind(position)
                .bind(bytes)
                .execute(&mut *tx)
                .await?;
        }
        for topic in &self.abandoned {
            for sql in [
                "UPDATE outbox SET wanted = 0 WHERE tenant = $1 AND run = $2 AND topic = $3",
                "DELETE FROM inbox WHERE tenant = $1 AND run = $2 AND topic = $3",
            ] {
                of_run(sql, run).bind(topic).execute(&mut *tx).await?;
            }
        }
        Ok(())
    }
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}
