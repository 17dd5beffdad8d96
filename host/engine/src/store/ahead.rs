//! What a transaction reads at its end, for those who are about to ask.

use std::collections::BTreeSet;

use futures_util::future::{try_join, try_join_all};

use super::db::Connection;
use super::runs::{self, Due, Setting};
use super::{inbox, search};
use crate::hub::fresh::{self, Ahead};
use crate::{Error, Result, RunDetail, RunKey, Status, Time};

/// A run with a larger input is left for its caller to read.
const ENDED_INPUT_BYTES: i64 = 16 << 10;

/// A run that is among both comes twice, and the later counts: another write has changed it.
pub(super) async fn due(
    db: &Connection,
    known: Vec<(RunKey, Box<Due>)>,
    mut unknown: Vec<RunKey>,
    now: Time,
) -> Result<Vec<(RunKey, Ahead)>> {
    unknown.truncate(fresh::MAX_ROWS);
    let read = |run| async move {
        let Some(due) = runs::due(db, &run, None, fresh::SNAPSHOT_BYTES, now).await? else {
            return Ok(None);
        };
        let inbox = match due.status == Status::Waiting && due.last_message > 0 {
            true => inbox::all_if_few(db, &run).await?,
            false => None,
        };
        let due = Box::new(due);
        Ok::<_, Error>(Some((run, Ahead { due, inbox })))
    };
    let read = try_join_all(unknown.into_iter().map(read));
    let (mut rows, read) = try_join(renewed(db, known, now), read).await?;
    rows.extend(read.into_iter().flatten());
    Ok(rows)
}

async fn renewed(
    db: &Connection,
    known: Vec<(RunKey, Box<Due>)>,
    now: Time,
) -> Result<Vec<(RunKey, Ahead)>> {
    let workflows: BTreeSet<_> = (known.iter())
        .map(|(run, due)| (run.tenant, due.workflow.clone()))
        .collect();
    let workflows = Vec::from_iter(workflows);
    let read = (workflows.iter()).map(|(tenant, workflow)| Setting::read(db, *tenant, workflow));
    let settings = try_join_all(Vec::from_iter(read)).await?;
    let renew = |(run, mut due): (RunKey, Box<Due>)| {
        let position = workflows.binary_search(&(run.tenant, due.workflow.clone()));
        settings[position.ok()?].as_ref()?.renew(&mut due, now);
        Some((run, Ahead { due, inbox: None }))
    };
    Ok(known.into_iter().filter_map(renew).collect())
}

/// For a fraction of what each caller's own read would cost.
pub(super) async fn ended(db: &Connection, runs: Vec<RunKey>) -> Result<Vec<(RunKey, RunDetail)>> {
    let read = |run: RunKey| async move {
        let detail = search::detail(db, &run, ENDED_INPUT_BYTES).await?;
        Ok::<_, Error>(detail.map(|detail| (run, detail)))
    };
    let rows = try_join_all(runs.into_iter().map(read)).await?;
    Ok(rows.into_iter().flatten().collect())
}
