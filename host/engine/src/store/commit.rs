//! The one transaction that ends a slice.

use std::collections::HashSet;
use std::time::Duration;

use super::ending::{self, Ties};
use super::journal::Addition;
use super::sql::{FromRow, run_sql};
use super::start::set_input;
use super::{Command, Digest, NodeId, Store, Tx, Write, control, events};
use crate::{Awaited, Entry, Failure, Json, Name, Result, RunKey, Status, Stream, TenantId, Time};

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
    /// Whether its end concerns a parent, or others of its key.
    pub has_ties: bool,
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
                let awaited: Vec<_> = parked
                    .wait
                    .waiting_for
                    .iter()
                    .map(Awaited::to_string)
                    .collect();
                (
                    Stream::Parked,
                    format!(
                        "{}; saved {} bytes",
                        awaited.join(", "),
                        parked.written_bytes()
                    ),
                )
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
    recent_bytes: i64,
    staged_in: Option<i64>,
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
            Next::Ended { status, .. } => *status != Status::Halted && !seen.has_ties,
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
        let Some((committed, ties)) = self.commit.update_run(tx, &addition).await? else {
            return Ok(None);
        };
        addition.finish(tx, run, committed.recent_bytes).await?;
        if committed.staged_in == Some(seen.version) {
            self.writer.drop_other_attempts(tx).await?;
        }
        if seen.had_listeners {
            run_sql!("DELETE FROM listeners WHERE tenant = $1 AND run = $2", run)
                .on(tx.db())
                .await?;
        }
        if let Next::Parked(parked) = next {
            self.store_park(tx, parked).await?;
        }
        if !next.status().has_ended() {
            tx.changed(run, Some(next.status()), false);
            if committed
                .wake_at
                .is_some_and(|time| time.since(tx.now) <= SOON)
            {
                tx.is_due_soon(run);
            }
        }
        self.commit.carry_out(tx).await?;
        match next {
            Next::Parked(_) => {}
            Next::Retrying { .. } => Box::pin(control::forget_attempt(tx, run)).await?,
            Next::HandedOver { input, .. } => {
                set_input(tx, run, input).await?;
                control::forget_instance(tx, run).await?;
            }
            Next::Ended { status, .. } => {
                ending::follow_end(tx, run, *status, &ties).await?;
                if *status == Status::Halted {
                    Box::pin(control::halt(tx, run.clone())).await?;
                }
            }
        }
        Ok(Some(committed))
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
            .on(tx.db())
            .await?;
        }
        match &parked.wait.listeners[..] {
            [] => Ok(()),
            listeners => events::listen(tx, run, listeners, seen.event).await,
        }
    }
}

impl Commit {
    async fn update_run(
        &self,
        tx: &mut Tx<'_>,
        addition: &Addition<'_>,
    ) -> Result<Option<(Committed, Ties)>> {
        let (mut parked, mut result, mut failure, mut retry_at, mut handover) =
            (None, None, None, None, None);
        match &self.next {
            Next::Parked(it) => parked = Some(it),
            Next::Ended {
                result: it,
                failure: why,
                ..
            } => (result, failure) = (it.as_ref(), why.as_ref()),
            Next::Retrying { at, failure: why } => (retry_at, failure) = (Some(*at), Some(why)),
            Next::HandedOver {
                program, carried, ..
            } => handover = Some((&program[..], &carried[..])),
        }
        let (wait, status, now) = (
            parked.map(|parked| &parked.wait),
            self.next.status(),
            tx.now,
        );
        let due = wait
            .and_then(|wait| wait.wake_at)
            .or(retry_at)
            .or(handover.map(|_| now));
        let waiting_for = match retry_at {
            Some(at) => Some(Json::of(&[Awaited::new("retry", None, Some(at))])),
            None => wait.map(|wait| Json::of(&wait.waiting_for)),
        };
        let flag = |flag: bool| i64::from(flag);
        let update = run_sql!(
            "UPDATE runs SET version = version + 1, status = $4, updated_at = $5, ended_at = $6,
                 wake_at = CASE
                     WHEN $6 IS NOT NULL THEN NULL
                     WHEN nudges > $7 OR ($8 = 1 AND last_message > $9) THEN $5
                     WHEN halt_at < $10 OR $10 IS NULL THEN halt_at ELSE $10 END,
                 listening = $8, has_listeners = $11, has_timers = $12, deadline = $13, waiting_for = $14,
                 result = $15, failure = $16, snapshot = CASE WHEN $4 = 'failed' THEN snapshot ELSE $17 END,
                 phase = CASE WHEN $18 = 1 THEN 'retry' END, attempt = attempt + $18,
                 program = COALESCE($19, program), carried = COALESCE($20, carried), handovers = handovers + $21,
                 parks = parks + $22, last_entry = last_entry + $23, pending_signals = pending_signals - $24, node = $25,
                 steps = $28, recent = recent || $29
             WHERE tenant = $1 AND run = $2 AND version = $3 AND (node = $26 OR node = $27)
             RETURNING wake_at, last_entry, octet_length(recent) AS recent_bytes, staged_in,
                 workflow, business_key, parent, last_message, has_listeners",
            self.run,
            self.seen.version,
            status,
            now,
            status.has_ended().then_some(now),
            self.seen.nudges,
            flag(wait.is_some_and(|wait| wait.listening)),
            self.seen.message,
            due.into_iter().chain(self.deadline).min(),
            flag(wait.is_some_and(|wait| !wait.listeners.is_empty())),
            flag(retry_at.is_some() || wait.is_some_and(|wait| wait.has_timers)),
            self.deadline,
            waiting_for,
            result,
            failure.map(Json::of),
            parked.map(|parked| &parked.snapshot[..]),
            flag(retry_at.is_some()),
            handover.map(|(program, _)| program),
            handover.map(|(_, carried)| carried),
            flag(handover.is_some()),
            flag(parked.is_some()),
            addition.count(),
            self.taken.len() as i64,
            self.seen.next_node,
            self.seen.node,
            tx.node,
 wait.and_then(crate::guest::Wait::shown_steps),
            addition.lines,
        );
        let Some(mut row) = update.rows(tx.db()).await?.pop() else {
            return Ok(None);
        };
        let committed = Committed {
            wake_at: row.take("wake_at")?,
            last_entry: row.take("last_entry")?,
            at: now,
            recent_bytes: row.take("recent_bytes")?,
            staged_in: row.take("staged_in")?,
        };
        Ok(Some((committed, Ties::from_row(&mut row)?)))
    }

    async fn carry_out(&self, tx: &mut Tx<'_>) -> Result<()> {
        let run = &self.run;
        for (topic, message) in &self.taken {
            let sql =
                "DELETE FROM inbox WHERE tenant = $1 AND run = $2 AND topic = $3 AND message = $4";
            run_sql!(sql, run, topic, message).on(tx.db()).await?;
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
