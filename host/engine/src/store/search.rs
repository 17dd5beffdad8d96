//! Looking at runs from outside. No index of a status or a wait is kept, since every park would rewrite it.

use super::filter::{self, Index, Values};
use super::sql::{Db, FromRow, Row, run_sql, sql};
use super::tallies::HOUR;
use super::{Digest, Store, damaged};
use crate::{Found, Position, Result, Run, RunDetail, RunFilter, RunKey, TenantId};

/// A search reads the runs that an index leads to, if they are fewer than this.
const MOST_SORTED: i64 = 4000;
/// Otherwise it reads runs in the order of their starts: so many at a time, and so many times.
const WINDOW: i64 = 1500;
const WINDOWS: usize = 12;

macro_rules! run_columns {
    () => {
        "run, workflow, program, status, business_key, parent, note, waiting_for, wake_at, deadline, halt_at,
         attempt, parks, handovers, started_at, updated_at, failure"
    };
}

/// None too if its input is larger than `most_input_bytes`.
pub(super) async fn detail(
    db: impl Db<'_> + Copy,
    run: &RunKey,
    most_input_bytes: i64,
) -> Result<Option<RunDetail>> {
    let sql = concat!(
        "SELECT ",
        run_columns!(),
        ", result, last_entry,
               COALESCE(small_input, (SELECT input FROM inputs WHERE tenant = $1 AND run = $2)) AS input,
               (SELECT COUNT(*) FROM labels WHERE tenant = $1 AND run = $2) AS labels,
               CAST(CASE WHEN snapshot IS NULL THEN 0 ELSE length(snapshot) + COALESCE(
                   (SELECT SUM(length(bytes)) FROM pieces WHERE tenant = $1 AND run = $2), 0) END AS BIGINT) AS snapshot_bytes
             FROM runs WHERE tenant = $1 AND run = $2 AND COALESCE(octet_length(small_input),
                 (SELECT octet_length(input) FROM inputs WHERE tenant = $1 AND run = $2), 0) <= $3"
    );
    let Some(mut row) = run_sql!(sql, run, most_input_bytes)
        .together()
        .rows(db)
        .await?
        .pop()
    else {
        return Ok(None);
    };
    let labels = match row.take::<i64>("labels")? {
        0 => Vec::new(),
        _ => {
            run_sql!(
                "SELECT name, value FROM labels WHERE tenant = $1 AND run = $2",
                run
            )
            .all(db)
            .await?
        }
    };
    Ok(Some(RunDetail {
        run: Run::from_row(&mut row)?,
        labels: labels.into_iter().collect(),
        input: row.take("input")?,
        result: row.take("result")?,
        snapshot_bytes: row.take("snapshot_bytes")?,
        last_entry: row.take("last_entry")?,
    }))
}

impl Store {
    pub async fn run(&self, run: &RunKey) -> Result<Option<RunDetail>> {
        detail(&self.pool, run, i64::MAX).await
    }

    /// Up to `limit` runs, newest first. One call reads a bounded number of rows, so where matches are
    /// rare it gives fewer, and where to go on.
    pub async fn runs(
        &self,
        tenant: TenantId,
        filter: &RunFilter,
        after: Option<Position>,
        limit: u32,
    ) -> Result<Found<Run>> {
        let search = Search {
            store: self,
            tenant,
            filter,
        };
        let (mut from, wanted) = (after.unwrap_or(Position::NEWEST), i64::from(limit) + 1);
        let (mut runs, mut stopped) = (Vec::new(), None);
        match search.narrow_index().await? {
            Some(index) => runs = search.matches(Among::Index(index), &from, wanted).await?,
            None => {
                for _ in 0..WINDOWS {
                    let Some(oldest) = search.window(&mut from).await? else {
                        stopped = None;
                        break;
                    };
                    let room = wanted - runs.len() as i64;
                    runs.extend(search.matches(Among::Since(oldest), &from, room).await?);
                    from = Position::before(oldest);
                    stopped = Some(from.clone());
                    if runs.len() as i64 == wanted {
                        break;
                    }
                }
            }
        }
        Ok(Found::new(runs, limit, stopped, |run| {
            Position(run.started_at.0, run.id.to_string())
        }))
    }

    /// The program that a run is on, its sealed snapshot, and the steps of a file that it is at.
    pub async fn saved(&self, run: &RunKey) -> Result<(Digest, Option<Vec<u8>>, Option<String>)> {
        let sql = "SELECT program, snapshot, steps FROM runs WHERE tenant = $1 AND run = $2";
        let saved = run_sql!(sql, run).one(&self.pool).await?;
        saved.ok_or_else(|| run.not_found())
    }
}

struct Search<'a> {
    store: &'a Store,
    tenant: TenantId,
    filter: &'a RunFilter,
}

enum Among<'a> {
    Index(Index<'a>),
    Since(i64),
}

impl<'a> Search<'a> {
    /// An index that leads to few enough runs to sort them all.
    async fn narrow_index(&self) -> Result<Option<Index<'a>>> {
        for index in filter::indexes(self.filter) {
            let mut values = Values::default();
            let candidates = values.candidates(index, MOST_SORTED);
            let text = format!("SELECT COUNT(*) FROM ({candidates}) AS candidates");
            let count = values.statement(text, self.tenant);
            if count.value(self.store.pool.slow()).await? < Some(MOST_SORTED) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Moves `from` past the hours whose tallies rule out a match, and gives the earliest start to read
    /// from there. None if no match can be left.
    async fn window(&self, from: &mut Position) -> Result<Option<i64>> {
        let (pool, mut values) = (&self.store.pool, Values::default());
        let text = format!(
            "SELECT hour FROM tallies WHERE tenant = $1 AND hour <= {} {}
             GROUP BY hour HAVING SUM(runs) > 0 ORDER BY hour DESC LIMIT 1",
            values.number(from.latest() / HOUR),
            values.tallied(self.filter)
        );
        let hour = values
            .statement(text, self.tenant)
            .value::<i64>(pool.slow());
        let Some(hour) = hour.await? else {
            return Ok(None);
        };
        if (hour + 1) * HOUR <= from.0 {
            *from = Position::before((hour + 1) * HOUR);
        }
        let sql = "SELECT started_at FROM runs WHERE tenant = $1 AND started_at <= $2
                   ORDER BY started_at DESC LIMIT 1 OFFSET $3";
        let oldest = sql!(sql, self.tenant, from.latest(), WINDOW).value(pool.slow());
        Ok(Some(oldest.await?.unwrap_or(0)))
    }

    async fn matches(&self, among: Among<'_>, from: &Position, limit: i64) -> Result<Vec<Run>> {
        let mut values = Values::default();
        let (among, start) = match among {
            // With room for runs that started since they were counted. The sum has no index to mislead the planner.
            Among::Index(index) => (
                format!("run IN ({})", values.candidates(index, 2 * MOST_SORTED)),
                "started_at + 0",
            ),
            Among::Since(oldest) => (
                format!("started_at >= {}", values.number(oldest)),
                "started_at",
            ),
        };
        let (time, id) = (values.number(from.0), values.text(&from.1));
        let text = format!(
            "SELECT {} FROM runs r WHERE tenant = $1 AND {among}
                 AND {start} <= {time} AND ({start} < {time} OR run < {id}) {}
             ORDER BY {start} DESC, run DESC LIMIT {}",
            run_columns!(),
            values.conditions(self.filter),
            values.number(limit)
        );
        let matches = values.statement(text, self.tenant);
        matches.all(self.store.pool.slow()).await
    }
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
