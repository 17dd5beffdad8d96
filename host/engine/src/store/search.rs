//! Looking at runs from outside.

use super::sql::{FromRow, Row, run_sql, sql};
use super::{Digest, Store, damaged};
use crate::{Name, Result, Run, RunDetail, RunFilter, RunKey, TenantId, Time};

macro_rules! run_columns {
    () => {
        "run, workflow, program, status, business_key, parent, note, waiting_for, wake_at, deadline, halt_at,
         attempt, parks, handovers, started_at, updated_at, failure"
    };
}

impl Store {
    pub async fn run(&self, run: &RunKey) -> Result<Option<RunDetail>> {
        let sql = concat!(
            "SELECT ",
            run_columns!(),
            ", result, (SELECT input FROM inputs WHERE tenant = $1 AND run = $2) AS input,
               (SELECT COUNT(*) FROM labels WHERE tenant = $1 AND run = $2) AS labels,
               CAST(COALESCE(length(snapshot), 0) + COALESCE(
                   (SELECT SUM(length(bytes)) FROM pieces WHERE tenant = $1 AND run = $2), 0) AS BIGINT) AS snapshot_bytes
             FROM runs WHERE tenant = $1 AND run = $2"
        );
        let Some(mut row) = run_sql!(sql, run).rows(&self.pool).await?.pop() else {
            return Ok(None);
        };
        let labels = match row.take::<i64>("labels")? {
            0 => Vec::new(),
            _ => {
                run_sql!(
                    "SELECT name, value FROM labels WHERE tenant = $1 AND run = $2",
                    run
                )
                .all(&self.pool)
                .await?
            }
        };
        Ok(Some(RunDetail {
            run: Run::from_row(&mut row)?,
            labels: labels.into_iter().collect(),
            input: row.take("input")?,
            result: row.take("result")?,
            snapshot_bytes: row.take("snapshot_bytes")?,
        }))
    }

    /// Newest first, from after the run with this start and id.
    pub async fn runs(
        &self,
        tenant: TenantId,
        filter: &RunFilter,
        after: Option<(Time, Name)>,
        limit: u32,
    ) -> Result<Vec<Run>> {
        let (conditions, values) = conditions(filter);
        // Only fixed text and parameter numbers are put together here.
        let text = format!(
            "SELECT {} FROM runs WHERE tenant = $1 AND started_at <= $2 AND (started_at < $2 OR run < $3) {conditions}
             ORDER BY started_at DESC, run DESC LIMIT $4",
            run_columns!()
        );
        let (time, id) = after.map_or((Time(i64::MAX), String::new()), |(time, id)| {
            (time, id.to_string())
        });
        let query = sql!(text, tenant, time, id, i64::from(limit));
        values
            .into_iter()
            .fold(query, |query, value| query.bind(value))
            .all(self.pool.slow())
            .await
    }
}

/// With the values of `$5` onward.
fn conditions(filter: &RunFilter) -> (String, Vec<String>) {
    let RunFilter {
        status,
        workflow,
        key,
        label,
        note,
        parent,
        ancestor,
        prefix,
    } = filter;
    let (mut text, mut values) = (String::new(), Vec::new());
    let mut add = |condition: &str, given: Vec<String>| {
        if !given.is_empty() {
            let numbered = condition.replace("$a", &format!("${}", values.len() + 5));
            text = format!(
                "{text} AND {}",
                numbered.replace("$b", &format!("${}", values.len() + 6))
            );
            values.extend(given);
        }
    };
    fn one(value: Option<impl ToString>) -> Vec<String> {
        Vec::from_iter(value.map(|value| value.to_string()))
    }
    add("status = $a", one(*status));
    add("workflow = $a", one(workflow.as_ref()));
    add("business_key = $a", one(key.as_ref()));
    add("parent = $a", one(parent.as_ref()));
    add(
        "replace(lower(note), lower($a), '') <> lower(note)",
        one(note.as_ref()),
    );
    add(
        "run >= $a AND substr(run, 1, length($a)) = $a",
        one(prefix.as_ref()),
    );
    add(
        "run IN (WITH RECURSIVE below (id) AS (
             SELECT run FROM runs WHERE tenant = $1 AND parent = $a
             UNION ALL SELECT run FROM runs JOIN below ON tenant = $1 AND parent = below.id
         ) SELECT id FROM below)",
        one(ancestor.as_ref()),
    );
    match label
        .as_ref()
        .and_then(|label| label.as_str().split_once('='))
    {
        Some((name, value)) => add(
            "run IN (SELECT run FROM labels WHERE tenant = $1 AND name = $a AND value = $b)",
            vec![name.to_owned(), value.to_owned()],
        ),
        None => add(
            "run IN (SELECT run FROM labels WHERE tenant = $1 AND name = $a)",
            one(label.as_ref()),
        ),
    }
    (text, values)
}

impl FromRow for Run {
    fn from_row(row: &mut Row) -> Result<Self> {
        fn json<T: serde::de::DeserializeOwned + Default>(
            row: &mut Row,
            column: &str,
        ) -> Result<T> {
            let text: Option<String> = row.take(column)?;
            text.as_deref()
                .map_or_else(|| Ok(T::default()), serde_json::from_str)
                .map_err(damaged)
        }
        Ok(Self {
            id: row.take("run")?,
            workflow: row.take("workflow")?,
            version: hex::encode(row.take::<Digest>("program")?),
            status: row.take("status")?,
            key: row.take("business_key")?,
            parent: row.take("parent")?,
            note: row.take("note")?,
            waiting_for: json(row, "waiting_for")?,
            wake_at: row.take("wake_at")?,
            deadline: row.take("deadline")?,
            halt_at: row.take("halt_at")?,
            attempt: row.take("attempt")?,
            parks: row.take("parks")?,
            handovers: row.take("handovers")?,
            started_at: row.take("started_at")?,
            updated_at: row.take("updated_at")?,
            failure: json(row, "failure")?,
        })
    }
}
