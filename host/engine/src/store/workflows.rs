//! Deployed code, which of it each workflow's name now means, and the workflow's state.

use super::sql::{Db, rows, run_sql, sql};
use super::{Store, Tx, Write, ending, schedules};
use crate::event::{Matcher, variable_event};
use crate::manifest::EventRule;
use crate::workflow::{self, Version};
use crate::{
    Code, Granting, Grants, Manifest, Name, Result, RunKey, Status, TenantId, Time, Workflow,
    WorkflowState, versioned,
};

pub type Digest = [u8; 32];

rows! {
    pub struct StoredWorkflow {
        name: Name,
        program: Digest,
        state: WorkflowState,
        grants: String,
        manifest: Vec<u8>,
    }
}

macro_rules! select_workflows {
    ($rest:literal) => {
        concat!(
            "SELECT name, program, state, grants, manifest FROM workflows w
             JOIN programs p ON p.tenant = w.tenant AND p.digest = w.program WHERE w.tenant = $1 ",
            $rest
        )
    };
}

impl StoredWorkflow {
    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::parse(&self.manifest)
    }

    pub fn check_active(&self) -> Result<()> {
        match self.state {
            WorkflowState::Active => Ok(()),
            state => Err(Code::WorkflowInactive.error(format!(
                "workflow {} is {state}, and starts no runs",
                self.name
            ))),
        }
    }

    pub fn grants(&self) -> Result<Grants> {
        Grants::from_stored(&self.grants)
    }

    pub fn summary(&self) -> Result<Workflow> {
        Ok(Workflow {
            name: self.name.clone(),
            state: self.state,
            version: hex::encode(self.program),
            grants: self.grants()?,
        })
    }
}

/// A deleted one is not found.
pub(super) async fn workflow(
    db: impl Db<'_>,
    tenant: TenantId,
    name: &Name,
) -> Result<StoredWorkflow> {
    let found = sql!(
        select_workflows!("AND name = $2 AND state <> 'deleted'"),
        tenant,
        name
    )
    .together()
    .one(db)
    .await?;
    found.ok_or_else(|| workflow::not_found(name))
}

impl Store {
    pub async fn program_from(&self, tenant: TenantId, source: Digest) -> Result<Option<Digest>> {
        sql!(
            "SELECT digest FROM programs WHERE tenant = $1 AND source = $2",
            tenant,
            source
        )
        .value(&self.pool)
        .await
    }

    /// Its code, compressed, and its manifest.
    pub async fn program(
        &self,
        tenant: TenantId,
        digest: Digest,
    ) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        sql!(
            "SELECT code, manifest FROM programs WHERE tenant = $1 AND digest = $2",
            tenant,
            digest
        )
        .one(&self.pool)
        .await
    }

    pub async fn workflow(&self, tenant: TenantId, name: &Name) -> Result<StoredWorkflow> {
        workflow(&self.pool, tenant, name).await
    }

    pub async fn workflows(
        &self,
        tenant: TenantId,
        after: &str,
        limit: u32,
    ) -> Result<Vec<StoredWorkflow>> {
        let sql = select_workflows!("AND name > $2 AND state <> 'deleted' ORDER BY name LIMIT $3");
        sql!(sql, tenant, after, i64::from(limit))
            .all(&self.pool)
            .await
    }

    /// A deleted workflow's runs keep its grants.
    pub async fn grants_of(&self, run: &RunKey) -> Result<Grants> {
        let sql = "SELECT grants FROM runs r JOIN workflows w ON w.tenant = r.tenant AND w.name = r.workflow
                   WHERE r.tenant = $1 AND run = $2";
        Grants::from_stored(
            &run_sql!(sql, run)
                .value::<String>(&self.pool)
                .await?
                .unwrap_or_default(),
        )
    }

    /// Newest first.
    pub async fn versions(&self, tenant: TenantId, name: &Name) -> Result<Vec<Version>> {
        let sql = "SELECT program, deployed_at FROM versions WHERE tenant = $1 AND workflow = $2 ORDER BY deployed_at DESC";
        let rows: Vec<(Digest, Time)> = sql!(sql, tenant, name).all(&self.pool).await?;
        let version = |(digest, deployed_at)| Version {
            version: hex::encode(digest),
            deployed_at,
        };
        Ok(rows.into_iter().map(version).collect())
    }
}

pub struct AddProgram {
    pub tenant: TenantId,
    pub digest: Digest,
    pub source: Digest,
    pub manifest: Vec<u8>,
    pub code: Vec<u8>,
}

impl Write for AddProgram {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        let sql = "INSERT INTO programs VALUES ($1, $2, $3, $4, $5) ON CONFLICT (tenant, digest) DO UPDATE SET source = $3";
        sql!(
            sql,
            self.tenant,
            self.digest,
            self.source,
            &self.manifest,
            &self.code
        )
        .on(tx.db())
        .await
        .map(drop)
    }

    fn bytes(&self) -> usize {
        self.code.len()
    }
}

/// Makes a program the one that new runs start on, and its manifest the one that counts.
pub struct PointWorkflow {
    pub tenant: TenantId,
    pub name: Name,
    pub program: Digest,
    /// A roll back keeps the order of the versions, so that the next goes further back.
    pub is_rollback: bool,
}

impl Write for PointWorkflow {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        let Self {
            tenant,
            name,
            program,
            ..
        } = self;
        let manifest = sql!(
            "SELECT manifest FROM programs WHERE tenant = $1 AND digest = $2",
            tenant,
            program
        );
        let manifest: Vec<u8> = (manifest.value(tx.db()).await?).ok_or_else(|| {
            Code::Conflict.error("that version has just been removed as unused; deploy it again")
        })?;
        let manifest = Manifest::parse(&manifest)?;
        // A name that is used again does not inherit the deleted workflow's grants.
        sql!(
            "INSERT INTO workflows VALUES ($1, $2, $3, 'active', '')
             ON CONFLICT (tenant, name) DO UPDATE SET program = $3,
                 state = CASE WHEN workflows.state = 'deleted' THEN 'active' ELSE workflows.state END,
                 grants = CASE WHEN workflows.state = 'deleted' THEN '' ELSE workflows.grants END",
            tenant, name, program
        )
        .on(tx.db())
        .await?;
        if !self.is_rollback {
            let sql = "INSERT INTO versions VALUES ($1, $2, $3, $4)
                       ON CONFLICT (tenant, workflow, program) DO UPDATE SET deployed_at = $4";
            sql!(sql, tenant, name, program, tx.now).on(tx.db()).await?;
        }
        set_rules(tx, *tenant, name, &manifest).await?;
        schedules::install(tx, *tenant, name, &manifest).await
    }
}

async fn set_rules(
    tx: &mut Tx<'_>,
    tenant: TenantId,
    workflow: &Name,
    manifest: &Manifest,
) -> Result<()> {
    sql!(
        "DELETE FROM rules WHERE tenant = $1 AND workflow = $2",
        tenant,
        workflow
    )
    .on(tx.db())
    .await?;
    let rule =
        |effect, event, EventRule { filter, .. }: &EventRule| (effect, event, filter.clone());
    let rules: Vec<_> = (manifest
        .cancel_on
        .iter()
        .map(|it| rule("cancel", it.name.clone(), it)))
    .chain(
        manifest
            .trigger
            .event
            .iter()
            .map(|it| rule("start", it.name.clone(), it)),
    )
    .chain(
        manifest
            .trigger
            .variable
            .iter()
            .map(|it| rule("start", variable_event(&it.name), it)),
    )
    .chain(
        manifest
            .events
            .keys()
            .map(|name| ("declare", name.clone(), None)),
    )
    .collect();
    for (position, (effect, event, filter)) in (0i64..).zip(rules) {
        let matcher = versioned::encode(&Matcher {
            fields: Vec::new(),
            filter,
        });
        sql!(
            "INSERT INTO rules VALUES ($1, $2, $3, $4, $5, $6)",
            tenant,
            event,
            workflow,
            position,
            effect,
            matcher
        )
        .on(tx.db())
        .await?;
    }
    Ok(())
}

pub struct SetGrants {
    pub tenant: TenantId,
    pub name: Name,
    pub granting: Granting,
}

impl Write for SetGrants {
    /// The new grants, if they differ.
    type Output = Option<Grants>;

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Option<Grants>> {
        let before = workflow(tx.db(), self.tenant, &self.name).await?.grants()?;
        let after = self.granting.apply(&before)?;
        let sql = "UPDATE workflows SET grants = $3 WHERE tenant = $1 AND name = $2";
        sql!(sql, self.tenant, self.name, after.to_stored())
            .on(tx.db())
            .await?;
        Ok((after != before).then_some(after))
    }
}

pub struct SetState {
    pub tenant: TenantId,
    pub name: Name,
    pub state: WorkflowState,
}

impl Write for SetState {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        let Self {
            tenant,
            name,
            state,
        } = self;
        let before = workflow(tx.db(), *tenant, name).await?.state;
        sql!(
            "UPDATE workflows SET state = $3 WHERE tenant = $1 AND name = $2",
            tenant,
            name,
            state
        )
        .on(tx.db())
        .await?;
        if *state == WorkflowState::Disabled {
            let sql = "SELECT run FROM runs WHERE tenant = $1 AND workflow = $2 AND phase = 'retry' AND ended_at IS NULL";
            let failure = Code::WorkflowInactive
                .error("the workflow was disabled while this run waited for a retry");
            for id in sql!(sql, tenant, name).column(tx.db()).await? {
                ending::end(
                    tx,
                    &tenant.run(id),
                    Status::Failed,
                    Some(&failure.clone().into()),
                )
                .await?;
            }
        } else if before == WorkflowState::Disabled {
            let sql = "UPDATE runs SET held = 0, wake_at = $3
                       WHERE tenant = $1 AND workflow = $2 AND held = 1 AND ended_at IS NULL RETURNING run";
            for id in sql!(sql, tenant, name, tx.now).column(tx.db()).await? {
                tx.changed(&tenant.run(id), None, true);
            }
        }
        if *state == WorkflowState::Deleted {
            // Its runs finish, so what cancels them stays.
            for sql in [
                "DELETE FROM rules WHERE tenant = $1 AND workflow = $2 AND effect = 'start'",
                "DELETE FROM schedules WHERE tenant = $1 AND workflow = $2",
                "DELETE FROM polled_records WHERE tenant = $1 AND workflow = $2",
            ] {
                sql!(sql, tenant, name).on(tx.db()).await?;
            }
        }
        Ok(())
    }
}
