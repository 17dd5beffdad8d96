//! What a node and its slices read of runs.

use super::sql::{Db, rows, run_sql, sql};
use super::{Digest, NodeId, Store};
use crate::{Json, Label, Name, Result, RunKey, Status, TenantId, Time, WorkflowState};

rows! {
    /// What a slice starts from.
    #[derive(Clone)]
    #[cfg_attr(test, derive(Debug, PartialEq))]
    pub struct Due {
        workflow: Name,
        state: WorkflowState,
        grants: String,
        program: Digest,
        business_key: Option<Label>,
        parent: Option<Name>,
        root: Option<Name>,
        depth: i64,
        status: Status,
        waiting_for: Option<String>,
        /// Whether it should have a snapshot. Without one it must never start again from the top.
        is_parked: i64,
        version: i64,
        wake_at: Option<Time>,
        node: NodeId,
        has_listeners: i64,
        last_message: i64,
        nudges: i64,
        last_entry: i64,
        recent_bytes: i64,
        staged_in: Option<i64>,
        first_event: i64,
        last_event: i64,
        attempt: i64,
        handovers: i64,
        deadline: Option<Time>,
        halt_at: Option<Time>,
        woken_at: Option<Time>,
        started_at: Time,
        zone: String,
        trace: Option<String>,
        /// The slice sees all that had been acknowledged by then, and perhaps nothing later.
        read_at: Time,
        /// Only at the start, and if it is small.
        input: Option<String>,
        carried: Option<Vec<u8>>,
        /// None at the start, and when the caller already holds this version.
        snapshot: Option<Vec<u8>>,
    }

    /// The part of that which comes from a run's tenant and workflow.
    pub struct Setting {
        state: WorkflowState,
        grants: String,
        last_event: i64,
        zone: String,
    }

    /// How a child stands.
    pub struct Child {
        run: Name,
        status: Status,
        ended_at: Option<Time>,
        result: Option<Json>,
        failure: Option<Json>,
    }
}

pub(super) async fn status(db: impl Db<'_>, run: &RunKey) -> Result<Status> {
    let status = run_sql!(
        "SELECT status FROM runs WHERE tenant = $1 AND run = $2",
        run
    )
    .value(db)
    .await?;
    status.ok_or_else(|| run.not_found())
}

pub(super) async fn due(
    db: impl Db<'_>,
    run: &RunKey,
    held_version: Option<i64>,
    most_snapshot_bytes: i64,
    now: Time,
) -> Result<Option<Due>> {
    let sql = "SELECT workflow, state, grants, r.program, business_key, parent, root, depth, status, waiting_for,
                       CAST(CASE WHEN waiting_for IS NULL OR phase IS NOT NULL THEN 0 ELSE 1 END AS BIGINT) AS is_parked,
                       version, wake_at, node, has_listeners, last_message, nudges, last_entry,
                       octet_length(recent) AS recent_bytes, staged_in, first_event, last_event, attempt, handovers,
                       deadline, halt_at, woken_at, started_at, zone, trace, $5 AS read_at,
                       CASE WHEN version = 0 THEN COALESCE(small_input, (SELECT input FROM inputs
                           WHERE tenant = $1 AND run = $2 AND octet_length(input) <= 4096)) END AS input,
                       CASE WHEN snapshot IS NULL THEN carried END AS carried,
                       CASE WHEN version <> $3 AND octet_length(snapshot) <= $4 THEN snapshot END AS snapshot
                   FROM runs r JOIN tenants t ON t.tenant = r.tenant
                   JOIN workflows w ON w.tenant = r.tenant AND w.name = r.workflow
                   WHERE r.tenant = $1 AND run = $2";
    run_sql!(
        sql,
        run,
        held_version.unwrap_or(-1),
        most_snapshot_bytes,
        now
    )
    .together()
    .one(db)
    .await
}

impl Setting {
    pub(super) async fn read(
        db: impl Db<'_>,
        tenant: TenantId,
        workflow: &Name,
    ) -> Result<Option<Self>> {
        let sql = "SELECT state, grants, last_event, zone FROM tenants t JOIN workflows w ON w.tenant = t.tenant
                   WHERE t.tenant = $1 AND w.name = $2";
        sql!(sql, tenant, workflow).together().one(db).await
    }

    pub(super) fn renew(&self, due: &mut Due, read_at: Time) {
        (due.state, due.last_event, due.read_at) = (self.state, self.last_event, read_at);
        due.grants.clone_from(&self.grants);
        due.zone.clone_from(&self.zone);
    }
}

impl Store {
    pub async fn due(
        &self,
        run: &RunKey,
        held_version: Option<i64>,
        now: Time,
    ) -> Result<Option<Due>> {
        due(&self.pool, run, held_version, i64::MAX, now).await
    }

    pub async fn status(&self, run: &RunKey) -> Result<Status> {
        status(&self.pool, run).await
    }

    pub async fn input(&self, run: &RunKey) -> Result<Option<String>> {
        super::input::read(&self.pool, run).await
    }

    pub async fn piece(&self, run: &RunKey, piece: u64) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM pieces WHERE tenant = $1 AND run = $2 AND piece = $3";
        run_sql!(sql, run, piece.cast_signed())
            .value(&self.pool)
            .await
    }

    pub async fn child(&self, parent: &RunKey, id: &Name) -> Result<Option<Child>> {
        let sql = "SELECT run, status, ended_at, result, failure FROM runs WHERE tenant = $1 AND run = $3 AND parent = $2";
        run_sql!(sql, parent, id).one(&self.pool).await
    }

    pub async fn live_children(&self, parent: &RunKey) -> Result<i64> {
        let sql =
            "SELECT COUNT(*) FROM runs WHERE tenant = $1 AND parent = $2 AND ended_at IS NULL";
        Ok(run_sql!(sql, parent)
            .value(self.pool.slow())
            .await?
            .unwrap_or(0))
    }

    /// When the last of a group ended, if all have. An empty group ended long ago.
    pub async fn latch_opened(&self, parent: &RunKey, latch: &Name) -> Result<Option<Time>> {
        let sql = "SELECT COALESCE((SELECT MAX(ended_at) FROM runs WHERE tenant = $1 AND parent = $2 AND latch = $3), 0)
                   WHERE NOT EXISTS (SELECT 1 FROM runs WHERE tenant = $1 AND parent = $2 AND latch = $3 AND ended_at IS NULL)";
        run_sql!(sql, parent, latch).value(&self.pool).await
    }

    /// In the order in which they were started. None if their results come to more than `max_bytes`.
    pub async fn latch_members(
        &self,
        parent: &RunKey,
        latch: &Name,
        max_bytes: usize,
    ) -> Result<Option<Vec<Child>>> {
        let size = "SELECT CAST(COALESCE(SUM(64 + COALESCE(length(result), 0) + COALESCE(length(failure), 0)), 0) AS BIGINT)
                    FROM runs WHERE tenant = $1 AND parent = $2 AND latch = $3";
        if run_sql!(size, parent, latch).value(&self.pool).await? > Some(max_bytes as i64) {
            return Ok(None);
        }
        let sql = "SELECT run, status, ended_at, result, failure FROM runs
                   WHERE tenant = $1 AND parent = $2 AND latch = $3 ORDER BY started_at, run";
        run_sql!(sql, parent, latch).all(&self.pool).await.map(Some)
    }

    pub async fn label_names(&self, run: &RunKey) -> Result<Vec<Name>> {
        run_sql!(
            "SELECT name FROM labels WHERE tenant = $1 AND run = $2",
            run
        )
        .column(&self.pool)
        .await
    }
}
