//! What operators, and events, do to runs from outside: wake, cancel, halt and retry.

use super::sql::run_sql;
use super::{Tx, Write, ending, journal, links, refusable, runs, tallies, workflows};
use crate::{
    Action, Code, Failure, Label, Name, Overlap, Result, RunKey, Status, Stream, TenantId, Time,
};

pub struct Act {
    pub tenant: TenantId,
    pub runs: Vec<Name>,
    pub action: Action,
}

impl Write for Act {
    /// For each run: how many it changed, its children included, or why it changed none.
    type Output = Vec<Result<usize>>;

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Self::Output> {
        let mut outcomes = Vec::new();
        for id in &self.runs {
            outcomes.push(refusable(
                act(tx, self.tenant.run(id.clone()), self.action).await,
            )?);
        }
        Ok(outcomes)
    }
}

async fn act(tx: &mut Tx<'_>, run: RunKey, action: Action) -> Result<usize> {
    let status = runs::status(tx.db(), &run).await?;
    match action {
        Action::Retry | Action::RetryFromStart if status != Status::Failed => Err(Code::Conflict
            .error(format!(
                "run {} has not failed: its status is {status}",
                run.id
            ))),
        Action::Retry | Action::RetryFromStart => retry(tx, &run, action == Action::RetryFromStart)
            .await
            .map(|()| 1),
        _ if status.has_ended() => Err(run.has_ended(status)),
        Action::Wake => wake(tx, &run).await,
        Action::Cancel => Ok(cancel(tx, run, "by request").await?.len()),
        Action::Halt => halt(tx, run).await,
    }
}

async fn wake(tx: &mut Tx<'_>, run: &RunKey) -> Result<usize> {
    let sql = "UPDATE runs SET woken_at = $3, wake_at = $3, nudges = nudges + 1 WHERE tenant = $1 AND run = $2 AND has_timers = 1";
    let woken = run_sql!(sql, run, tx.now).on(tx.db()).await? == 1;
    if woken {
        journal::note(tx, run, Stream::Control, "woken by request").await?;
        tx.changed(run, None, true);
    }
    Ok(woken.into())
}

/// The live children that follow a run's cancel or halt.
pub(super) async fn followers(tx: &mut Tx<'_>, run: &RunKey) -> Result<Vec<RunKey>> {
    let sql = "SELECT run FROM runs WHERE tenant = $1 AND parent = $2 AND detached = 0 AND ended_at IS NULL";
    Ok(run_sql!(sql, run)
        .column(tx.db())
        .await?
        .into_iter()
        .map(|id| run.tenant.run(id))
        .collect())
}

/// Gives the runs that it cancelled. One that has no instance yet has nothing to undo, and ends at once.
pub(super) async fn cancel(tx: &mut Tx<'_>, first: RunKey, why: &str) -> Result<Vec<Name>> {
    let (mut pending, mut cancelled) = (vec![first], Vec::new());
    while let Some(run) = pending.pop() {
        let sql = "UPDATE runs SET halt_at = $3 + grace, wake_at = $3, nudges = nudges + 1
                   WHERE tenant = $1 AND run = $2 AND ended_at IS NULL AND halt_at IS NULL
                   RETURNING status, CAST(COALESCE(length(snapshot), 0) AS BIGINT)";
        let Some((status, snapshot_bytes)) = run_sql!(sql, run, tx.now)
            .one::<(Status, i64)>(tx.db())
            .await?
        else {
            continue;
        };
        let why = if cancelled.is_empty() {
            why
        } else {
            "with its parent"
        };
        journal::note(tx, &run, Stream::Control, &format!("cancelled {why}")).await?;
        links::close_all(tx, &run, "cancelled").await?;
        run_sql!("DELETE FROM listeners WHERE tenant = $1 AND run = $2", run)
            .on(tx.db())
            .await?;
        pending.extend(followers(tx, &run).await?);
        match snapshot_bytes {
            0 => _ = ending::end(tx, &run, Status::Cancelled, None).await?,
            _ => tx.changed(&run, Some(status), true),
        }
        cancelled.push(run.id);
    }
    Ok(cancelled)
}

pub(super) async fn halt(tx: &mut Tx<'_>, first: RunKey) -> Result<usize> {
    let (mut pending, mut halted) = (vec![first], 0);
    while let Some(run) = pending.pop() {
        halted += usize::from(ending::end(tx, &run, Status::Halted, None).await?);
        pending.extend(followers(tx, &run).await?);
    }
    Ok(halted)
}

async fn retry(tx: &mut Tx<'_>, run: &RunKey, from_start: bool) -> Result<()> {
    let sql =
        "SELECT workflow, failure, program, business_key FROM runs WHERE tenant = $1 AND run = $2";
    let (name, failure, mut program, key): (Name, String, super::Digest, Option<Label>) =
        run_sql!(sql, run)
            .one(tx.db())
            .await?
            .ok_or_else(|| run.not_found())?;
    let failure: Failure = serde_json::from_str(&failure).map_err(super::damaged)?;
    // The runs of a deleted workflow can still go on.
    let workflow = refusable(workflows::workflow(tx.db(), run.tenant, &name).await)?;
    if let Ok(workflow) = &workflow
        && workflow.manifest()?.overlap != Overlap::Allow
        && ending::key_is_held(tx, run.tenant, &name, key.as_ref()).await?
    {
        return Err(Code::Conflict.error(format!(
            "another run has the key of run {}, and {name} allows one at a time; retry it when that one has ended",
            run.id
        )));
    }
    tx.meters.of(run.tenant).admit_run()?;
    let never_started = program == super::Digest::default();
    if from_start || never_started {
        program = workflow?.program;
        forget_attempt(tx, run).await?;
    } else if failure.code.ends_the_call() || failure.code == Code::DamagedData {
        return Err(Code::Conflict.error(format!(
            "run {} failed with {}, so there is no wait to go on from; retry it from the start",
            run.id, failure.code
        )));
    }
    let sql = "UPDATE runs SET version = version + 1, status = 'running', ended_at = NULL, failure = NULL, wake_at = $3,
                   updated_at = $3, program = $4, attempt = attempt + $5, snapshot = CASE WHEN $5 = 0 THEN snapshot END,
                   deadline = CASE WHEN deadline > $3 THEN deadline END
               WHERE tenant = $1 AND run = $2";
    let retry = run_sql!(sql, run, tx.now, program, from_start).on(tx.db());
    tallies::around(tx, run, retry).await?;
    let note = if from_start {
        "retried from the start, by request"
    } else {
        "retried from its last wait, by request"
    };
    journal::note(tx, run, Stream::Attempt, note).await?;
    tx.meters.of(run.tenant).count_runs(1);
    tx.changed(run, Some(Status::Running), true);
    Ok(())
}

/// Drops what only the instance that is going could have used.
pub(super) async fn forget_instance(tx: &mut Tx<'_>, run: &RunKey) -> Result<()> {
    for sql in [
        "DELETE FROM pieces WHERE tenant = $1 AND run = $2",
        "DELETE FROM questions WHERE tenant = $1 AND run = $2",
        "UPDATE outbox SET wanted = 0 WHERE tenant = $1 AND run = $2",
        "DELETE FROM inbox WHERE tenant = $1 AND run = $2 AND topic LIKE 'response:%'",
    ] {
        run_sql!(sql, run).on(tx.db()).await?;
    }
    Ok(())
}

/// The next attempt mints its own links, and fills its own latches.
pub(super) async fn forget_attempt(tx: &mut Tx<'_>, run: &RunKey) -> Result<()> {
    links::close_all(tx, run, "replaced").await?;
    run_sql!(
        "UPDATE runs SET latch = NULL WHERE tenant = $1 AND parent = $2",
        run
    )
    .on(tx.db())
    .await?;
    forget_instance(tx, run).await
}

/// Sets aside a run that is due, if its workflow is still disabled, until that is enabled.
pub struct Hold(pub RunKey);

impl Write for Hold {
    /// When to look at it again.
    type Output = Option<Time>;

    fn tenant(&self) -> TenantId {
        self.0.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Option<Time>> {
        let sql = "UPDATE runs SET held = 1, wake_at = halt_at WHERE tenant = $1 AND run = $2 AND ended_at IS NULL
                       AND workflow IN (SELECT name FROM workflows WHERE tenant = $1 AND state = 'disabled')
                   RETURNING wake_at";
        Ok(run_sql!(sql, self.0)
            .value(tx.db())
            .await?
            .unwrap_or(Some(tx.now)))
    }
}
