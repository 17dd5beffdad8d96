//! A run's input. A small one is in the run's row, which spares most runs a second one.

use super::Tx;
use super::sql::{Db, run_sql};
use crate::{Json, Result, RunKey};

const SMALL_BYTES: usize = 200;

/// For the column `small_input`.
pub(super) fn if_small(input: &Json) -> Option<&Json> {
    Some(input).filter(|input| input.as_str().len() <= SMALL_BYTES)
}

pub(super) async fn add_if_large(tx: &Tx<'_>, run: &RunKey, input: Option<&Json>) -> Result<()> {
    let Some(large) = input.filter(|input| if_small(input).is_none()) else {
        return Ok(());
    };
    let insert = run_sql!("INSERT INTO inputs VALUES ($1, $2, $3)", run, large);
    insert.together().on(tx.db()).await.map(drop)
}

pub(super) async fn replace(tx: &Tx<'_>, run: &RunKey, input: &Json) -> Result<()> {
    let sql = "DELETE FROM inputs WHERE tenant = $1 AND run = $2";
    run_sql!(sql, run).on(tx.db()).await?;
    let sql = "UPDATE runs SET small_input = $3 WHERE tenant = $1 AND run = $2";
    run_sql!(sql, run, if_small(input)).on(tx.db()).await?;
    add_if_large(tx, run, Some(input)).await
}

pub(super) async fn read(db: impl Db<'_>, run: &RunKey) -> Result<Option<String>> {
    let sql =
        "SELECT COALESCE(small_input, (SELECT input FROM inputs WHERE tenant = $1 AND run = $2))
               FROM runs WHERE tenant = $1 AND run = $2";
    Ok(run_sql!(sql, run).value(db).await?.flatten())
}
