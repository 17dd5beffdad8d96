//! The statement that writes a slice's outcome into its run's row.
//!
//! It holds only if nothing has come for the run since the slice read the row, as is usual, and so has
//! nothing to give back. Otherwise the row is locked and read again first.

use std::sync::Arc;

use super::commit::{Commit, Next, Parked};
use super::journal::Addition;
use super::sql::run_sql;
use super::tallies::Tally;
use super::{Due, Tx, runs};
use crate::guest::Wait;
use crate::hub::fresh;
use crate::{Awaited, Json, Result, Time};

pub(super) struct Updated {
    pub before: Arc<Due>,
    pub wake_at: Option<Time>,
    pub waiting_for: Option<Json>,
}

impl Commit {
    /// None if the slice is stale.
    pub(super) async fn update_run(
        &self,
        tx: &mut Tx<'_>,
        addition: &Addition<'_>,
    ) -> Result<Option<Updated>> {
        if let Some(row) = &self.seen.row
            && let Some(updated) = self.update_from(row.clone(), tx, addition).await?
        {
            return Ok(Some(updated));
        }
        Box::pin(self.update_again(tx, addition)).await
    }

    async fn update_again(
        &self,
        tx: &mut Tx<'_>,
        addition: &Addition<'_>,
    ) -> Result<Option<Updated>> {
        let lock = run_sql!(
            "UPDATE runs SET version = version WHERE tenant = $1 AND run = $2 AND version = $3 AND (node = $4 OR node = $5)",
            self.run,
            self.seen.version,
            self.seen.node,
            tx.node
        );
        if lock.together().on(tx.db()).await? == 0 {
            return Ok(None);
        }
        let row = runs::due(tx.db(), &self.run, None, 0, tx.now).await?;
        let row = row.ok_or_else(|| self.run.not_found())?;
        self.update_from(Arc::new(row), tx, addition).await
    }

    fn wake_at(&self, row: &Due, now: Time) -> Option<Time> {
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
        row: Arc<Due>,
        tx: &mut Tx<'_>,
        addition: &Addition<'_>,
    ) -> Result<Option<Updated>> {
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
        let wake_at = self.wake_at(&row, tx.now);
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
            wake_at,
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
            return Ok(None);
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
        Ok(Some(Updated {
            before: row,
            wake_at,
            waiting_for,
        }))
    }

    /// The row as a park has left it, which spares reading it. Its [`runs::Setting`] is still the old one.
    pub(super) fn row_after(
        &self,
        parked: &Parked,
        updated: &Updated,
        last_entry: i64,
        recent_bytes: i64,
    ) -> Due {
        let is_small = parked.snapshot.len() as i64 <= fresh::SNAPSHOT_BYTES;
        Due {
            status: self.next.status(),
            waiting_for: (updated.waiting_for.as_ref()).map(|json| json.as_str().to_owned()),
            is_parked: 1,
            version: self.seen.version + 1,
            wake_at: updated.wake_at,
            node: self.seen.next_node,
            has_listeners: (!parked.wait.listeners.is_empty()).into(),
            last_entry,
            recent_bytes,
            deadline: self.deadline,
            input: None,
            carried: None,
            snapshot: is_small.then(|| parked.snapshot.clone()),
            ..Due::clone(&updated.before)
        }
    }
}
