//! When each schedule and poll next fires. Moving that time on is what claims a firing.

use super::sql::{across_tenants, rows, sql};
use super::{NewRun, Store, Tx, Write, refusable, tenants, workflows};
use crate::manifest::Timed;
use crate::workflow::Schedule;
use crate::{Label, Manifest, Name, Result, TenantId, Time};

rows! {
    #[derive(Clone)]
    pub struct DueSchedule {
        tenant: TenantId,
        workflow: Name,
        identity: String,
        next_at: Time,
    }
}

impl Store {
    /// Earliest first.
    pub async fn next_schedules(&self, limit: i64) -> Result<Vec<DueSchedule>> {
        let sql =
            "SELECT tenant, workflow, identity, next_at FROM schedules ORDER BY next_at LIMIT $1";
        across_tenants!(sql, limit).all(&self.pool).await
    }

    pub async fn schedules(&self, tenant: TenantId, workflow: &Name) -> Result<Vec<Schedule>> {
        let sql = "SELECT identity, next_at, last_error FROM schedules WHERE tenant = $1 AND workflow = $2 ORDER BY identity";
        let rows = sql!(sql, tenant, workflow)
            .all(&self.pool)
            .await?
            .into_iter();
        Ok(rows
            .map(|(trigger, next_at, last_error)| Schedule {
                trigger,
                next_at,
                last_error,
            })
            .collect())
    }

    pub async fn has_polled(
        &self,
        tenant: TenantId,
        workflow: &Name,
        url: &str,
        record: &Label,
    ) -> Result<bool> {
        let sql = "SELECT record FROM polled_records WHERE tenant = $1 AND workflow = $2 AND url = $3 AND record = $4";
        Ok(sql!(sql, tenant, workflow, url, record)
            .value::<Label>(&self.pool)
            .await?
            .is_some())
    }
}

/// A trigger that is unchanged keeps its time, so a deploy neither skips a firing nor repeats one.
pub(super) async fn install(
    tx: &mut Tx<'_>,
    tenant: TenantId,
    workflow: &Name,
    manifest: &Manifest,
) -> Result<()> {
    let existing = sql!(
        "SELECT identity FROM schedules WHERE tenant = $1 AND workflow = $2",
        tenant,
        workflow
    );
    for identity in existing.column::<String>(tx.db()).await? {
        if !manifest
            .timed_triggers()
            .any(|trigger| trigger.identity() == identity)
        {
            let sql = "DELETE FROM schedules WHERE tenant = $1 AND workflow = $2 AND identity = $3";
            sql!(sql, tenant, workflow, identity).on(tx.db()).await?;
        }
    }
    for trigger in manifest.timed_triggers().collect::<Vec<_>>() {
        let first = match trigger {
            Timed::Poll(_) => tx.now,
            Timed::Schedule(_) => trigger
                .next_after(tx.now, tenants::zone(tx.db(), tenant).await?)
                .unwrap_or(Time::MAX),
        };
        let sql = "INSERT INTO schedules VALUES ($1, $2, $3, $4, NULL) ON CONFLICT DO NOTHING";
        sql!(sql, tenant, workflow, trigger.identity(), first)
            .on(tx.db())
            .await?;
    }
    Ok(())
}

/// Works out again, after the tenant's zone has changed, the times that have not yet come.
pub(super) async fn follow_zone(tx: &mut Tx<'_>, tenant: TenantId) -> Result<()> {
    let sql = "DELETE FROM schedules WHERE tenant = $1 AND next_at > $2 RETURNING workflow";
    for name in sql!(sql, tenant, tx.now).column::<Name>(tx.db()).await? {
        let manifest = workflows::workflow(tx.db(), tenant, &name)
            .await?
            .manifest()?;
        install(tx, tenant, &name, &manifest).await?;
    }
    Ok(())
}

pub struct Fire {
    pub schedule: DueSchedule,
    pub next_at: Time,
    /// A schedule's run starts with its firing. A poll has none yet.
    pub run: Option<NewRun>,
}

impl Write for Fire {
    /// False if another has claimed it, or it has gone.
    type Output = bool;

    fn tenant(&self) -> TenantId {
        self.schedule.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<bool> {
        let DueSchedule {
            tenant,
            workflow,
            identity,
            next_at,
        } = &self.schedule;
        let sql = "UPDATE schedules SET next_at = $5 WHERE tenant = $1 AND workflow = $2 AND identity = $3 AND next_at = $4";
        let claimed = sql!(sql, tenant, workflow, identity, next_at, self.next_at)
            .on(tx.db())
            .await?
            == 1;
        if claimed && let Some(run) = &self.run {
            let refusal = refusable(run.apply(tx).await)?
                .err()
                .map(|error| error.message);
            NoteScheduleError(self.schedule.clone(), refusal)
                .apply(tx)
                .await?;
        }
        Ok(claimed)
    }
}

pub struct NoteScheduleError(pub DueSchedule, pub Option<String>);

impl Write for NoteScheduleError {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.0.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        let Self(
            DueSchedule {
                tenant,
                workflow,
                identity,
                ..
            },
            error,
        ) = self;
        let error = error.as_ref().map(|error| error.replace('\0', ""));
        let sql = "UPDATE schedules SET last_error = $4 WHERE tenant = $1 AND workflow = $2 AND identity = $3";
        sql!(sql, tenant, workflow, identity, error)
            .on(tx.db())
            .await
            .map(drop)
    }
}

/// Starts a polled record's run, unless that record has had one.
pub struct StartRecord {
    pub url: String,
    pub record: Label,
    pub run: NewRun,
}

impl Write for StartRecord {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.run.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        let Self { url, record, run } = self;
        let about = |sql| sql!(sql, run.tenant, &run.start.workflow, url, record);
        if about("INSERT INTO polled_records VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
            .on(tx.db())
            .await?
            == 0
        {
            return Ok(());
        }
        let started = refusable(run.apply(tx).await)?;
        if started.is_err() {
            let forget = "DELETE FROM polled_records WHERE tenant = $1 AND workflow = $2 AND url = $3 AND record = $4";
            about(forget).on(tx.db()).await?;
        }
        started.map(drop)
    }

    fn bytes(&self) -> usize {
        self.run.bytes()
    }
}
