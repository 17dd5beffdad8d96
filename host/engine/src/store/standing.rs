//! The statement that writes a slice's outcome into its run's row.
//!
//! It holds only if nothing has come for the run since the slice read the row, as is usual, and so has
//! nothing to give back. Otherwise the row is locked and read again first.

use super::commit::{Commit, Next};
use super::ending::Ties;
use super::journal::Addition;
use super::sql::{rows, run_sql};
use super::tallies::Tally;
use super::{Digest, Due, Tx};
use crate::guest::Wait;
use crate::{Awaited, Json, Label, Name, Result, Status, Time};

rows! {
    /// What a commit needs to know of its run's row.
    #[derive(Clone)]
    pub struct Standing {
        workflow: Name,
        program: Digest,
        started_at: Time,
        status: Status,
        /// It changes only with the status or the version.
        waiting_for: Option<String>,
        business_key: Option<Label>,
        parent: Option<Name>,
        last_message: i64,
        nudges: i64,
        /// It changes only with `nudges`.
        halt_at: Option<Time>,
        last_entry: i64,
        /// It changes only with `last_entry`.
        recent_bytes: i64,
        staged_in: Option<i64>,
    }
}

impl From<&Due> for Standing {
    fn from(due: &Due) -> Self {
        Self {
            workflow: due.workflow.clone(),
            program: due.program,
            started_at: due.started_at,
            status: due.status,
            waiting_for: due.waiting_for.clone(),
            business_key: due.business_key.clone(),
            parent: due.parent.clone(),
            last_message: due.last_message,
            nudges: due.nudges,
            halt_at: due.halt_at,
            last_entry: due.last_entry,
            recent_bytes: due.recent_bytes,
            staged_in: due.staged_in,
        }
    }
}

impl From<Standing> for Ties {
    fn from(row: Standing) -> Self {
        Self {
            workflow: row.workflow,
            business_key: row.business_key,
            parent: row.parent,
            last_message: row.last_message,
            // The commit has dropped them.
            has_listeners: 0,
        }
    }
}

impl Commit {
    /// Gives the row as it was, or none if the slice is stale.
    pub(super) async fn update_run(
        &self,
        tx: &mut Tx<'_>,
        addition: &Addition<'_>,
    ) -> Result<Option<Standing>> {
        if let Some(row) = &self.seen.row
            && self.update_from(row, tx, addition).await?
        {
            return Ok(Some(row.clone()));
        }
        let lock = run_sql!(
            "UPDATE runs SET version = version WHERE tenant = $1 AND run = $2 AND version = $3 AND (node = $4 OR node = $5)
             RETURNING workflow, program, started_at, status, waiting_for, business_key, parent, last_message, nudges, halt_at, last_entry,
                 octet_length(recent) AS recent_bytes, staged_in",
            self.run, self.seen.version, self.seen.node, tx.node
        );
        let Some(row) = lock.together().one(tx.db()).await? else {
            return Ok(None);
        };
        Ok(self.update_from(&row, tx, addition).await?.then_some(row))
    }

    pub(super) fn wake_at(&self, row: &Standing, now: Time) -> Option<Time> {
        let (due, listening) = match &self.next {
            Next::Parked(parked) => (parked.wait.wake_at, parked.wait.listening),
            Next::Ended { .. } => return None,
            Next::Retrying { at, .. } => (Some(*at), false),
            Next::HandedOver { .. } => (Some(now), false),
        };
        if row.nudges > self.seen.nudges || (listening && row.last_message > self.seen.message) {
            return Some(now);
        }
        [due, self.deadline, row.halt_at]
            .into_iter()
            .flatten()
            .min()
    }

    async fn update_from(
        &self,
        row: &Standing,
        tx: &mut Tx<'_>,
        addition: &Addition<'_>,
    ) -> Result<bool> {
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
            } => handover = Some((*program, &carried[..])),
        }
        let (wait, status) = (parked.map(|parked| &parked.wait), self.next.status());
        let waiting_for = match retry_at {
            Some(at) => Some(Json::of(&[Awaited::new("retry", None, Some(at))])),
            None => wait.map(|wait| Json::of(&wait.waiting_for)),
        };
        let update = run_sql!(
            "UPDATE runs SET version = version + 1, status = $4, updated_at = $5, ended_at = $6, wake_at = $7,
                 listening = $8, has_listeners = $9, has_timers = $10, deadline = $11, waiting_for = $12, steps = $13,
                 result = $14, failure = $15, snapshot = CASE WHEN $4 = 'failed' THEN snapshot ELSE $16 END,
                 phase = CASE WHEN $17 = 1 THEN 'retry' END, attempt = attempt + $17,
                 program = COALESCE($18, program), carried = COALESCE($19, carried), handovers = handovers + $20,
                 parks = parks + $21, last_entry = last_entry + $22, recent = recent || $23,
                 pending_signals = pending_signals - $24, node = $25
             WHERE tenant = $1 AND run = $2 AND version = $3 AND (node = $26 OR node = $27)
                 AND last_message = $28 AND nudges = $29 AND last_entry = $30 AND COALESCE(staged_in, -1) = $31
                 AND status = $32",
            self.run,
            self.seen.version,
            status,
            tx.now,
            status.has_ended().then_some(tx.now),
            self.wake_at(row, tx.now),
            wait.is_some_and(|wait| wait.listening),
            wait.is_some_and(|wait| !wait.listeners.is_empty()),
            retry_at.is_some() || wait.is_some_and(|wait| wait.has_timers),
            self.deadline,
            waiting_for,
            wait.and_then(Wait::shown_steps),
            result,
            failure.map(Json::of),
            parked.map(|parked| &parked.snapshot[..]),
            retry_at.is_some(),
            handover.map(|(program, _)| program),
            handover.map(|(_, carried)| carried),
            handover.is_some(),
            parked.is_some(),
            addition.count(),
            addition.lines,
            self.taken.len() as i64,
            self.seen.next_node,
            self.seen.node,
            tx.node,
            row.last_message,
            row.nudges,
            row.last_entry,
            row.staged_in.unwrap_or(-1),
 row.status,
        );
        if update.together().on(tx.db()).await? == 0 {
            return Ok(false);
        }
        let tally = |program, status, waits| {
            Tally::of(
                self.run.tenant,
                row.started_at,
                &row.workflow,
                program,
                status,
                waits,
            )
        };
        let program = handover.map_or(row.program, |(program, _)| program);
        tx.count(
            tally(row.program, row.status, row.waiting_for.as_deref()),
            -1,
        );
        tx.count(
            tally(program, status, waiting_for.as_ref().map(Json::as_str)),
            1,
        );
        Ok(true)
    }
}
