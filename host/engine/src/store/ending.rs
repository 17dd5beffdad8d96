//! What follows when a run ends, however it ends.

use super::sql::{rows, run_sql, sql};
use super::{Tx, inbox, journal, tallies};
use crate::{Failure, Json, Label, Name, Result, RunKey, Status, Stream, TenantId};

rows! {
    /// Those whom a run's end concerns.
    pub struct Ties {
        workflow: Name,
        business_key: Option<Label>,
        parent: Option<Name>,
        last_message: i64,
        has_listeners: i64,
    }
}

/// Ends a run from outside, which makes any slice that is under way stale. False if it had ended.
pub(super) async fn end(
    tx: &mut Tx<'_>,
    run: &RunKey,
    status: Status,
    failure: Option<&Failure>,
) -> Result<bool> {
    let sql = "UPDATE runs SET version = version + 1, status = $3, ended_at = $4, updated_at = $4, failure = $5,
                   wake_at = NULL, listening = 0, has_timers = 0, waiting_for = NULL, steps = NULL, phase = NULL,
                   snapshot = CASE WHEN $3 = 'failed' THEN snapshot END
               WHERE tenant = $1 AND run = $2 AND ended_at IS NULL
               RETURNING workflow, business_key, parent, last_message, has_listeners";
    let end = run_sql!(sql, run, status, tx.now, failure.map(Json::of)).one(tx.db());
    let ties = tallies::around(tx, run, end).await?;
    let Some(ties) = ties else {
        return Ok(false);
    };
    journal::note(tx, run, Stream::Ended, &ended_note(status, failure)).await?;
    follow_end(tx, run, status, &ties).await?;
    Ok(true)
}

pub fn ended_note(status: Status, failure: Option<&Failure>) -> String {
    failure.map_or_else(
        || status.to_string(),
        |failure| format!("{status}: {:.1000}", failure.message),
    )
}

pub(super) async fn follow_end(
    tx: &mut Tx<'_>,
    run: &RunKey,
    status: Status,
    ties: &Ties,
) -> Result<()> {
    // A failed run keeps what a retry goes on from.
    let (is_over, had_messages) = (status != Status::Failed, ties.last_message > 0);
    for (applies, sql) in [
        (is_over, "DELETE FROM pieces WHERE tenant = $1 AND run = $2"),
        (
            is_over && had_messages,
            "DELETE FROM inbox WHERE tenant = $1 AND run = $2",
        ),
        (
            ties.has_listeners == 1,
            "DELETE FROM listeners WHERE tenant = $1 AND run = $2",
        ),
        (
            status == Status::Halted,
            "DELETE FROM outbox WHERE tenant = $1 AND run = $2",
        ),
    ] {
        if applies {
            run_sql!(sql, run).together().on(tx.db()).await?;
        }
    }
    let mut waiting = Vec::from_iter(ties.parent.clone());
    if had_messages {
        let sql = "SELECT run FROM questions WHERE tenant = $1 AND target = $2 AND answered_at IS NULL AND run IS NOT NULL";
        waiting.extend(run_sql!(sql, run).column::<Name>(tx.db()).await?);
    }
    for other in waiting {
        Box::pin(inbox::poke(tx, &run.tenant.run(other))).await?;
    }
    if let Some(key) = &ties.business_key {
        Box::pin(give_turn(tx, run.tenant, &ties.workflow, key)).await?;
    }
    tx.meters.of(run.tenant).count_runs(-1);
    tx.changed(run, Some(status), false);
    Ok(())
}

/// Whether any live run has the key, whether it is queued or not.
pub(super) async fn key_is_held(
    tx: &mut Tx<'_>,
    tenant: TenantId,
    workflow: &Name,
    key: Option<&Label>,
) -> Result<bool> {
    let sql = "SELECT run FROM runs WHERE tenant = $1 AND business_key = $2 AND ended_at IS NULL AND workflow = $3 LIMIT 1";
    Ok(sql!(sql, tenant, key, workflow)
        .value::<Name>(tx.db())
        .await?
        .is_some())
}

/// Starts the oldest run that is queued for a key, if no other is using it.
async fn give_turn(tx: &mut Tx<'_>, tenant: TenantId, workflow: &Name, key: &Label) -> Result<()> {
    macro_rules! live_runs {
        ($rest:literal) => {
            concat!("SELECT run FROM runs WHERE tenant = $1 AND business_key = $2 AND ended_at IS NULL AND workflow = $3 ", $rest)
        };
    }
    let sql = concat!(
        "SELECT run FROM (",
        live_runs!("AND phase = 'queued' ORDER BY started_at LIMIT 1"),
        ") AS oldest WHERE NOT EXISTS (",
        live_runs!("AND phase IS NULL"),
        ") AND NOT EXISTS (",
        live_runs!("AND phase = 'retry'"),
        ")"
    );
    if let Some(next) = sql!(sql, tenant, key, workflow).value(tx.db()).await? {
        let next = tenant.run(next);
        let sql = "UPDATE runs SET phase = NULL, status = 'running', waiting_for = NULL, wake_at = $3 WHERE tenant = $1 AND run = $2";
        tallies::around(tx, &next, run_sql!(sql, next, tx.now).on(tx.db())).await?;
        tx.changed(&next, Some(Status::Running), true);
    }
    Ok(())
}
