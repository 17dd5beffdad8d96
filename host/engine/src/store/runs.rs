//! Starting runs, finding those that are due, and looking at them.

use chrono_tz::Tz;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row};

use super::{Digest, Store, Write, damaged, of_run, time};
use crate::{Json, Name, Result, Run, RunDetail, RunFilter, RunKey, Scope, TenantId, Time};

macro_rules! select_runs {
    ($rest:literal) => {
        concat!(
            "SELECT run, workflow, program, status, waiting_for, wake_at, deadline, parks, handovers,
                    started_at, updated_at, failure ",
            $rest
        )
    };
}

/// What a slice starts from.
pub struct Due {
    pub workflow: Name,
    pub program: Digest,
    pub version: i64,
    pub wake_at: Option<Time>,
    pub deadline: Option<Time>,
    pub last_message: i64,
    pub handovers: i64,
    pub started_at: Time,
    pub zone: Tz,
    /// None at the start, and when the caller already holds this version.
    pub snapshot: Option<Vec<u8>>,
}

impl Store {
    pub async fn due(&self, run: &RunKey, held_version: Option<i64>) -> Result<Option<Due>> {
        let query = of_run(
            "SELECT workflow, program, version, wake_at, deadline, last_message, handovers, started_at, zone,
                    CASE WHEN version <> $3 THEN snapshot END AS snapshot,
                    CASE WHEN snapshot IS NULL THEN waiting_for END AS parked_with_no_snapshot
             FROM runs r JOIN tenants t ON t.tenant = r.tenant WHERE r.tenant = $1 AND run = $2",
            run,
        );
        let Some(row) = query
            .bind(held_version.unwrap_or(-1))
            .fetch_optional(&self.pool)
            .await?
        else {
            return Ok(None);
        };
        // An empty one fails as damaged. None would start the run again from the top.
        let lost: Option<&str> = row.try_get("parked_with_no_snapshot")?;
        Ok(Some(Due {
            workflow: Name::stored(row.try_get("workflow")?),
            program: row.try_get("program")?,
            version: row.try_get("version")?,
            wake_at: time(&row, "wake_at")?,
            deadline: time(&row, "deadline")?,
            last_message: row.try_get("last_message")?,
            handovers: row.try_get("handovers")?,
            started_at: Time(row.try_get("started_at")?),
            zone: hibernal_when::zone(row.try_get("zone")?)?,
            snapshot: lost.map(|_| Vec::new()).or(row.try_get("snapshot")?),
        }))
    }

    /// The scope's earliest wake-ups, in order.
    pub async fn next_wakes(&self, scope: &Scope, limit: usize) -> Result<Vec<(Time, RunKey)>> {
        let query = match scope {
            Scope::All => {
                sqlx::query("SELECT wake_at, tenant, run FROM runs WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT $1")
                    .bind(limit as i64)
            }
            Scope::Run(run) => of_run(
                "SELECT wake_at, tenant, run FROM runs WHERE tenant = $1 AND run = $2 AND wake_at IS NOT NULL",
                run,
            ),
        };
        let rows = query.fetch_all(&self.pool).await?;
        rows.iter()
            .map(|row| Ok((Time(row.try_get("wake_at")?), run_key(row)?)))
            .collect()
    }

    pub async fn input(&self, run: &RunKey) -> Result<Option<String>> {
        let query = of_run(
            "SELECT input FROM inputs WHERE tenant = $1 AND run = $2",
            run,
        );
        Ok(query
            .try_map(|row| row.try_get(0))
            .fetch_optional(&self.pool)
            .await?)
    }

    pub async fn piece(&self, run: &RunKey, piece: u64) -> Result<Option<Vec<u8>>> {
        let query = of_run(
            "SELECT bytes FROM pieces WHERE tenant = $1 AND run = $2 AND piece = $3",
            run,
        );
        Ok(query
            .bind(piece.cast_signed())
            .try_map(|row| row.try_get(0))
            .fetch_optional(&self.pool)
            .await?)
    }

    pub async fn run(&self, run: &RunKey) -> Result<Option<RunDetail>> {
        let query = of_run(
            select_runs!(
                ", result, COALESCE(length(snapshot), 0) + COALESCE(
                    (SELECT SUM(length(bytes)) FROM pieces WHERE tenant = $1 AND run = $2), 0) AS snapshot_bytes
                 FROM runs WHERE tenant = $1 AND run = $2"
            ),
            run,
        );
        let Some(row) = query.fetch_optional(&self.pool).await? else {
            return Ok(None);
        };
        let json = |text: Option<String>| {
            text.map(|text| Json::parse(&text, "a stored value"))
                .transpose()
        };
        Ok(Some(RunDetail {
            run: summary(&row)?,
            input: json(self.input(run).await?)?,
            result: json(row.try_get("result")?)?,
            snapshot_bytes: row.try_get("snapshot_bytes")?,
        }))
    }

    /// Newest first.
    pub async fn runs(&self, tenant: TenantId, filter: &RunFilter) -> Result<Vec<Run>> {
        let query = sqlx::query(select_runs!(
            "FROM runs WHERE tenant = $1 AND ($2 IS NULL OR status = $2) AND ($3 IS NULL OR workflow = $3)
             ORDER BY started_at DESC LIMIT $4"
        ))
        .bind(tenant.0)
        .bind(filter.status.map(<&str>::from))
        .bind(filter.workflow.as_ref().map(Name::as_str))
        .bind(i64::from(filter.limit));
        query
            .fetch_all(&self.pool)
            .await?
            .iter()
            .map(summary)
            .collect()
    }
}

pub(super) fn run_key(row: &AnyRow) -> Result<RunKey> {
    Ok(RunKey {
        tenant: TenantId(row.try_get("tenant")?),
        id: Name::stored(row.try_get("run")?),
    })
}

fn summary(row: &AnyRow) -> Result<Run> {
    fn json<T: serde::de::DeserializeOwned + Default>(row: &AnyRow, column: &str) -> Result<T> {
        let text: Option<&str> = row.try_get(column)?;
        text.map_or_else(|| Ok(T::default()), serde_json::from_str)
            .map_err(damaged)
    }
    Ok(Run {
        id: Name::stored(row.try_get("run")?),
        workflow: Name::stored(row.try_get("workflow")?),
        version: hex::encode(row.try_get::<Digest, _>("program")?),
        status: row.try_get::<&str, _>("status")?.parse().map_err(damaged)?,
        waiting_for: json(row, "waiting_for")?,
        wake_at: time(row, "wake_at")?,
        deadline: time(row, "deadline")?,
        parks: row.try_get("parks")?,
        handovers: row.try_get("handovers")?,
        started_at: Time(row.try_get("started_at")?),
        updated_at: Time(row.try_get("updated_at")?),
        failure: json(row, "failure")?,
    })
}

pub struct InsertRun {
    pub run: RunKey,
    pub workflow: Name,
    pub program: Digest,
    pub input: Option<Json>,
    pub deadline: Option<Time>,
    pub now: Time,
}

impl Write for InsertRun {
    /// False if the id is taken.
    type Output = bool;

    async fn apply(&self, tx: &mut AnyConnection) -> sqlx::Result<bool> {
        let insert = of_run(
            "INSERT INTO runs (tenant, run, workflow, program, deadline, status, wake_at, started_at, updated_at)
             VALUES ($1, $2, $3, $4, $5, 'running', $6, $6, $6) ON CONFLICT DO NOTHING",
            &self.run,
        )
        .bind(self.workflow.as_str())
        .bind(self.program)
        .bind(self.deadline.map(|time| time.0))
        .bind(self.now.0);
        let is_new = insert.execute(&mut *tx).await?.rows_affected() == 1;
        if is_new && let Some(input) = &self.input {
            set_input(tx, &self.run, input).await?;
        }
        Ok(is_new)
    }

    fn bytes(&self) -> usize {
        self.input.as_ref().map_or(0, |input| input.as_str().len())
    }
}

pub(super) async fn set_input(
    tx: &mut AnyConnection,
    run: &RunKey,
    input: &Json,
) -> sqlx::Result<()> {
    let sql =
        "INSERT INTO inputs VALUES ($1, $2, $3) ON CONFLICT (tenant, run) DO UPDATE SET input = $3";
    of_run(sql, run)
        .bind(input.as_str())
        .execute(tx)
        .await
        .map(drop)
}
