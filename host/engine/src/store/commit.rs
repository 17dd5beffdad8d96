//! The one transaction that ends a slice.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::sync::Arc;
use std::time::Duration;

use super::db::Mark;
use super::ending::{self, Ties};
use super::journal::Addition;
use super::sql::run_sql;
use super::{Command, Digest, Due, NodeId, Store, Tx, Write, control, events};
use crate::{Entry, Failure, Json, Name, Result, RunKey, Status, Stream, TenantId, Time};

/// More pieces than this are written ahead of the commit, so that they hold up no other run's.
const STAGE_BYTES: usize = 2 << 20;

/// About as long as a commit takes.
const SOON: Duration = Duration::from_millis(2);

pub type StoredPiece = (u64, Vec<u8>);

pub struct Commit {
    pub run: RunKey,
    pub seen: Seen,
    pub deadline: Option<Time>,
    pub journal: Vec<Entry>,
    /// Signals and calls to links that were taken, by topic and number.
    pub taken: Vec<(String, i64)>,
    pub commands: Vec<Command>,
    /// Requests and mail to send, by topic. They count as dispatched from now.
    pub requests: Vec<(String, Vec<u8>)>,
    /// Topics of requests whose outcome the run no longer needs.
    pub abandoned: Vec<String>,
    pub next: Next,
    /// Whether it is answered as soon as it is written, for a caller who waits for [`Committed::mark`] later.
    pub is_answered_early: bool,
}

/// How things stood as the slice began. What has come since wakes the run at once.
#[derive(Default)]
pub struct Seen {
    /// If the run has moved on from this one, nothing is stored.
    pub version: i64,
    pub message: i64,
    pub nudges: i64,
    pub event: i64,
    pub had_listeners: bool,
    /// If it is known.
    pub row: Option<Arc<Due>>,
    /// If another node has claimed the run since, nothing is stored.
    pub node: NodeId,
    /// Whose it is after the commit.
    pub next_node: NodeId,
}

pub enum Next {
    Parked(Parked),
    /// A failed run keeps its last snapshot.
    Ended {
        status: Status,
        result: Option<Json>,
        failure: Option<Failure>,
    },
    Retrying {
        at: Time,
        failure: Failure,
    },
    HandedOver {
        program: Digest,
        input: Json,
        carried: Vec<u8>,
    },
}

#[derive(Default)]
pub struct Parked {
    pub wait: crate::guest::Wait,
    pub snapshot: Vec<u8>,
    pub added: Vec<StoredPiece>,
    pub removed: Vec<u64>,
}

impl Parked {
    pub fn written_bytes(&self) -> usize {
        self.snapshot.len() + bytes_of(&self.added)
    }
}

impl Next {
    pub fn succeeded(result: Option<Json>) -> Self {
        Self::Ended {
            status: Status::Succeeded,
            result,
            failure: None,
        }
    }

    pub fn failed(failure: impl Into<Failure>) -> Self {
        Self::Ended {
            status: Status::Failed,
            result: None,
            failure: Some(failure.into()),
        }
    }

    pub fn halted() -> Self {
        Self::Ended {
            status: Status::Halted,
            result: None,
            failure: None,
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Parked(parked) => parked.wait.status(),
            Self::Ended { status, .. } => *status,
            Self::Retrying { .. } => Status::Snoozed,
            Self::HandedOver { .. } => Status::Running,
        }
    }

    /// Its line in the timeline.
    pub fn entry(&self, at: Time) -> Entry {
        let (stream, text) = match self {
            Self::Parked(parked) => {
                let mut text = String::with_capacity(80);
                for awaited in &parked.wait.waiting_for {
                    let comma = if text.is_empty() { "" } else { ", " };
                    _ = write!(text, "{comma}{awaited}");
                }
                _ = write!(text, "; saved {} bytes", parked.written_bytes());
                (Stream::Parked, text)
            }
            Self::Ended {
                status, failure, ..
            } => (Stream::Ended, ending::ended_note(*status, failure.as_ref())),
            Self::Retrying { at, failure } => (
                Stream::Attempt,
                format!(
                    "failed, and starts again at {at}: {:.1000}",
                    failure.message
                ),
            ),
            Self::HandedOver { program, .. } => (
                Stream::Control,
                format!("handed over to version {:.12}", hex::encode(program)),
            ),
        };
        Entry {
            at,
            stream,
            bytes: text.into(),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Committed {
    pub wake_at: Option<Time>,
    pub last_entry: i64,
    pub at: Time,
    pub mark: Mark,
}

impl Store {
    /// None if the slice was stale.
    pub async fn commit(&self, mut commit: Commit) -> Result<Option<Committed>> {
        let writer = PieceWriter {
            run: commit.run.clone(),
            version: commit.seen.version,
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
                if !Box::pin(self.write(Stage(writer.clone(), pieces))).await? {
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
    async fn insert(&self, tx: &mut Tx<'_>, pieces: &[StoredPiece]) -> Result<()> {
        for (id, bytes) in pieces {
            let sql = "INSERT INTO pieces VALUES ($1, $2, $3, $4, $5, $6)";
            run_sql!(
                sql,
                self.run,
                id.cast_signed(),
                self.version,
                self.attempt,
                bytes
            )
            .together()
            .on(tx.db())
            .await?;
        }
        Ok(())
    }

    /// Drops what earlier tries at this slice staged before they died.
    async fn drop_other_attempts(&self, tx: &mut Tx<'_>) -> Result<()> {
        let sql =
            "DELETE FROM pieces WHERE tenant = $1 AND run = $2 AND version = $3 AND attempt <> $4";
        run_sql!(sql, self.run, self.version, self.attempt)
            .on(tx.db())
            .await
            .map(drop)
    }
}

struct Stage(PieceWriter, Vec<StoredPiece>);

impl Write for Stage {
    /// False if the slice is stale.
    type Output = bool;

    fn tenant(&self) -> TenantId {
        self.0.run.tenant
    }

    fn only_run(&self) -> Option<&Name> {
        Some(&self.0.run.id)
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<bool> {
        let Self(writer, pieces) = self;
        let lock =
            "UPDATE runs SET staged_in = version WHERE tenant = $1 AND run = $2 AND version = $3";
        let current = run_sql!(lock, writer.run, writer.version)
            .on(tx.db())
            .await?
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

    fn tenant(&self) -> TenantId {
        self.commit.run.tenant
    }

    fn only_run(&self) -> Option<&Name> {
        let Commit {
            run,
            seen,
            commands,
            next,
            ..
        } = &self.commit;
        let keeps_to_itself = match next {
            Next::Parked(_) => true,
            Next::Ended { status, .. } => {
                let has_no_ties =
                    |row: &Arc<Due>| row.parent.is_none() && row.business_key.is_none();
                *status != Status::Halted && seen.row.as_ref().is_some_and(has_no_ties)
            }
            _ => false,
        };
        (keeps_to_itself && commands.is_empty()).then_some(&run.id)
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Self::Output> {
        let Commit {
            run,
            next,
            seen,
            journal,
            ..
        } = &self.commit;
        let addition = Addition::of(journal);
        let Some(updated) = self.commit.update_run(tx, &addition).await? else {
            return Ok(None);
        };
        let row = &updated.before;
        let committed = Committed {
            wake_at: updated.wake_at,
            last_entry: row.last_entry + addition.count(),
            at: tx.now,
            mark: tx.mark,
        };
        let recent_bytes = row.recent_bytes + addition.lines.len() as i64;
        let recent_bytes = addition.finish(tx, run, recent_bytes).await?;
        if row.staged_in == Some(seen.version) {
            self.writer.drop_other_attempts(tx).await?;
        }
        if seen.had_listeners {
            run_sql!("DELETE FROM listeners WHERE tenant = $1 AND run = $2", run)
                .together()
                .on(tx.db())
                .await?;
        }
        if let Next::Parked(parked) = next {
            self.store_park(tx, parked).await?;
        }
        if !next.status().has_ended() {
            tx.changed(run, Some(next.status()), false);
        }
        if (updated.wake_at).is_some_and(|time| time.since(tx.now) <= SOON) {
            match next {
                // One that listens needs its messages read too.
                Next::Parked(parked) if next.status() != Status::Waiting => {
                    let after = (self.commit).row_after(
                        parked,
                        &updated,
                        committed.last_entry,
                        recent_bytes,
                    );
                    tx.is_due_soon_as(run, after);
                }
                _ => tx.is_due_soon(run),
            }
        }
        self.commit.carry_out(tx).await?;
        match next {
            Next::Parked(_) => {}
            Next::Retrying { .. } => Box::pin(control::forget_attempt(tx, run)).await?,
            Next::HandedOver { input, .. } => {
                Box::pin(super::input::replace(tx, run, input)).await?;
                Box::pin(control::forget_instance(tx, run)).await?;
            }
            Next::Ended { status, .. } => {
                let ties = Ties {
                    workflow: row.workflow.clone(),
                    business_key: row.business_key.clone(),
                    parent: row.parent.clone(),
                    last_message: row.last_message,
                    // They were dropped above.
                    has_listeners: 0,
                };
                ending::follow_end(tx, run, *status, &ties).await?;
                if *status == Status::Halted {
                    Box::pin(control::halt(tx, run.clone())).await?;
                }
            }
        }
        Ok(Some(committed))
    }

    fn is_answered_early(&self) -> bool {
        self.commit.is_answered_early
    }

    fn bytes(&self) -> usize {
        let saved = match &self.commit.next {
            Next::Parked(parked) => parked.written_bytes(),
            Next::Ended {
                result: Some(json), ..
            }
            | Next::HandedOver { input: json, .. } => json.as_str().len(),
            _ => 0,
        };
        let journal = self.commit.journal.iter().map(|entry| entry.bytes.len());
        saved
            + journal
                .chain(self.commit.commands.iter().map(Command::bytes))
                .sum::<usize>()
            + bytes_of(&self.commit.requests)
    }
}

impl Fenced {
    async fn store_park(&self, tx: &mut Tx<'_>, parked: &Parked) -> Result<()> {
        let Commit { run, seen, .. } = &self.commit;
        self.writer.insert(tx, &parked.added).await?;
        for id in &parked.removed {
            run_sql!(
                "DELETE FROM pieces WHERE tenant = $1 AND run = $2 AND piece = $3",
                run,
                id.cast_signed()
            )
            .together()
            .on(tx.db())
            .await?;
        }
        match &parked.wait.listeners[..] {
            [] => Ok(()),
            listeners => Box::pin(events::listen(tx, run, listeners, seen.event)).await,
        }
    }
}

impl Commit {
    async fn carry_out(&self, tx: &mut Tx<'_>) -> Result<()> {
        let run = &self.run;
        for (topic, message) in &self.taken {
            let sql =
                "DELETE FROM inbox WHERE tenant = $1 AND run = $2 AND topic = $3 AND message = $4";
            run_sql!(sql, run, topic, message)
                .together()
                .on(tx.db())
                .await?;
        }
        let forgotten: HashSet<_> = (self.commands.iter())
            .filter_map(|command| {
                if let Command::Forget(question) = command {
                    Some(question)
                } else {
                    None
                }
            })
            .collect();
        for command in &self.commands {
            // Boxed here and above, or each commit would copy the state of all that it might do.
            Box::pin(command.apply(tx, run, |question| !forgotten.contains(question))).await?;
        }
        for (position, (topic, bytes)) in (0i64..).zip(&self.requests) {
            let sql = "INSERT INTO outbox (tenant, run, topic, dispatched_at, position, bytes, sender, node)
                       VALUES ($1, $2, $3, $4, $5, $6, $7, $7)";
            run_sql!(sql, run, topic, tx.now, position, bytes, tx.node)
                .on(tx.db())
                .await?;
        }
        for topic in &self.abandoned {
            for sql in [
                "UPDATE outbox SET wanted = 0 WHERE tenant = $1 AND run = $2 AND topic = $3",
                "DELETE FROM inbox WHERE tenant = $1 AND run = $2 AND topic = $3",
            ] {
                run_sql!(sql, run, topic).on(tx.db()).await?;
            }
        }
        Ok(())
    }
}
