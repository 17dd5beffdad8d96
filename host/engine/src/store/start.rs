//! Starting a run, under its workflow's state and overlap policy.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::try_join;

use super::inbox::SendSignal;
use super::sql::{run_sql, sql};
use super::tallies::Tally;
use super::workflows::{self, StoredWorkflow};
use super::{Digest, NodeId, Tx, Write, control, ending, input, journal};
use crate::keys::Keys;
use crate::{
    Awaited, Code, Entry, Error, Json, Label, Manifest, Name, Overlap, Result, RunKey, Signal,
    Start, StartOutcome, Started, Status, Stream, TenantId, Time,
};

pub struct NewRun {
    pub tenant: TenantId,
    pub start: Start,
    /// That of the start, or else one for the run if it is made.
    pub id: Name,
    /// For the timeline, as in "by a webhook".
    pub cause: String,
    pub parent: Option<Parent>,
    /// Seals the start's signal, whose run is known only here.
    pub keys: Option<Arc<Keys>>,
    /// The node that claims it from the start.
    pub node: NodeId,
    /// A `traceparent`.
    pub trace: Option<String>,
}

pub struct Parent {
    pub id: Name,
    pub root: Name,
    /// The child's: how many ancestors it has.
    pub depth: i64,
    pub latch: Option<Name>,
    pub detached: bool,
    /// Added to the time of its start, so that the children of one commit keep their order.
    pub position: i64,
}

/// What a run's row takes from its workflow and its start.
struct Plan {
    program: Digest,
    key: Option<Label>,
    deadline: Option<Time>,
    grace: i64,
    queued: bool,
}

impl NewRun {
    pub fn new(tenant: TenantId, start: Start, cause: impl Into<String>) -> Self {
        Self {
            tenant,
            id: start.id.clone().unwrap_or_else(Name::random),
            start,
            cause: cause.into(),
            parent: None,
            keys: None,
            node: NodeId::NONE,
            trace: crate::monitor::caller(),
        }
    }

    async fn start(&self, tx: &mut Tx<'_>) -> Result<Started> {
        let Self { tenant, start, .. } = self;
        let known = (tx.noted.last_started.take())
            .filter(|(of, it, _)| of == tenant && it.name == start.workflow);
        let db = tx.db();
        let workflow = async {
            if let Some((_, workflow, manifest)) = known {
                return Ok((workflow, manifest));
            }
            let workflow = workflows::workflow(db, *tenant, &start.workflow).await?;
            let manifest = Box::new(workflow.manifest()?);
            Ok((workflow, manifest))
        };
        // A run that is there is found even if its workflow has gone.
        let workflow = workflow.map(super::refusable);
        let (is_there, workflow) =
            try_join(self.is_there(tx).map(super::refusable), workflow).await?;
        if is_there? {
            return Ok(Started {
                id: self.id.clone(),
                outcome: StartOutcome::Found,
            });
        }
        let (workflow, manifest) = workflow?;
        let mut plan = self.plan(&workflow, &manifest, tx.now)?;
        let overlap = if start.signal.is_some() {
            Overlap::Skip
        } else {
            start.overlap.unwrap_or(manifest.overlap)
        };
        let live = match &plan.key {
            Some(key) if overlap != Overlap::Allow => {
                tx.hold_tenant()?;
                let sql = "SELECT run FROM runs WHERE tenant = $1 AND business_key = $2 AND ended_at IS NULL
                           AND workflow = $3 AND halt_at IS NULL LIMIT $4";
                let limit = if overlap == Overlap::Cancel {
                    i64::MAX
                } else {
                    1
                };
                sql!(sql, tenant, key, &start.workflow, limit)
                    .column::<Name>(tx.db())
                    .await?
            }
            _ => Vec::new(),
        };
        if let (Overlap::Skip, Some(id)) = (overlap, live.first()) {
            return Ok(Started {
                id: id.clone(),
                outcome: StartOutcome::Skipped,
            });
        }
        workflow.check_active()?;
        tx.meters.of(*tenant).admit_run()?;
        let run = tenant.run(self.id.clone());
        if overlap == Overlap::Cancel {
            for older in live {
                let why = format!("for run {}, which has its key", run.id);
                Box::pin(control::cancel(tx, tenant.run(older), &why)).await?;
            }
        }
        // Behind one that is being cancelled too, so that two never hold the key at once.
        plan.queued = overlap == Overlap::Queue
            && ending::key_is_held(tx, *tenant, &start.workflow, plan.key.as_ref()).await?;
        self.insert(tx, &run, &plan).await?;
        tx.noted.last_started = Some((*tenant, workflow, manifest));
        Ok(Started {
            id: run.id,
            outcome: if plan.queued {
                StartOutcome::Queued
            } else {
                StartOutcome::Started
            },
        })
    }

    /// Refuses if the id is another start's.
    async fn is_there(&self, tx: &Tx<'_>) -> Result<bool> {
        let Some(run) = &self.start.id.clone().map(|id| self.tenant.run(id)) else {
            return Ok(false);
        };
        let sql = "SELECT workflow, handovers FROM runs WHERE tenant = $1 AND run = $2";
        let Some((workflow, handovers)) = run_sql!(sql, run)
            .together()
            .one::<(Name, i64)>(tx.db())
            .await?
        else {
            return Ok(false);
        };
        let conflict = |what: String| {
            Err(Code::Conflict.error(format!("run {} exists already, {what}", run.id)))
        };
        if workflow != self.start.workflow {
            return conflict(format!("as a run of {workflow}"));
        }
        // A handover replaces the input.
        if let (Some(input), 0) = (&self.start.input, handovers)
            && input::read(tx.db(), run).await?.as_deref() != Some(input.as_str())
        {
            return conflict("with another input".into());
        }
        Ok(true)
    }

    fn plan(&self, workflow: &StoredWorkflow, manifest: &Manifest, now: Time) -> Result<Plan> {
        let start = &self.start;
        let input = [("input", start.input.as_ref().map_or("null", Json::as_str))];
        let key = match (&start.key, &manifest.key) {
            (None, Some(key)) => Some(key.label(&input).map_err(|cause| {
                Code::InvalidInput.error(format!("the input gives no business key: {cause}"))
            })?),
            (given, _) => given.clone(),
        };
        if key.is_none() && start.signal.is_some() && start.id.is_none() {
            return Err(Code::InvalidInput
                .error("a start with a signal needs a key or an id, by which to find its run"));
        }
        let deadline = match &start.deadline {
            Some(text) => Some(now.limit_after(hibernal_when::duration(text)?, "a deadline")?),
            None => manifest.deadline.map(|length| now.plus(length.0)),
        };
        Ok(Plan {
            program: workflow.program,
            grace: Time(0).plus(manifest.grace()).0,
            queued: false,
            key,
            deadline,
        })
    }

    async fn insert(&self, tx: &mut Tx<'_>, run: &RunKey, plan: &Plan) -> Result<()> {
        // First, so that starts which go side by side see each other.
        tx.meters.of(run.tenant).count_runs(1);
        let (parent, now) = (self.parent.as_ref(), tx.now);
        let started = [Entry {
            at: now,
            stream: Stream::Started,
            bytes: self.cause.clone().into(),
        }];
        let addition = journal::Addition::of(&started);
        let turn = Awaited::new("turn", plan.key.as_ref().map(Label::as_str), None);
        let waiting_for = plan.queued.then(|| Json::of(&[turn]));
        let started_at = Time(now.0 + parent.map_or(0, |parent| parent.position));
        let (status, wake_at) = if plan.queued {
            (Status::Waiting, plan.deadline)
        } else {
            (Status::Running, Some(now))
        };
        let insert = run_sql!(
            "INSERT INTO runs (tenant, run, workflow, program, business_key, parent, root, latch, detached, status, phase,
                 waiting_for, wake_at, deadline, grace, started_at, updated_at, node, last_entry, recent, depth, trace,
                 small_input, first_event)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $16, $17, 1, $18, $19, $20, $21,
                 (SELECT last_event FROM tenants WHERE tenant = $1))",
            run,
            &self.start.workflow,
            plan.program,
            &plan.key,
            parent.map(|parent| &parent.id),
            parent.map(|parent| &parent.root),
            parent.and_then(|parent| parent.latch.as_ref()),
            i64::from(parent.is_some_and(|parent| parent.detached)),
            status,
            plan.queued.then_some("queued"),
            waiting_for,
            wake_at,
            plan.deadline,
            plan.grace,
            started_at,
            self.node,
            addition.lines,
            parent.map_or(0, |parent| parent.depth),
            &self.trace,
            self.start.input.as_ref().and_then(input::if_small),
        );
        let input = input::add_if_large(tx, run, self.start.input.as_ref());
        try_join(insert.together().on(tx.db()), input).await?;
        let waits = waiting_for.as_ref().map(Json::as_str);
        tx.count(
            Tally::of(
                run.tenant,
                started_at,
                &self.start.workflow,
                plan.program,
                status,
                waits,
            ),
            1,
        );
        addition
            .finish(tx, run, addition.lines.len() as i64)
            .await?;
        tx.changed(run, Some(status), wake_at.is_some());
        Ok(())
    }

    /// A parent already has its child's id, so a child that cannot start is a run that has failed.
    pub(super) async fn start_child(&self, tx: &mut Tx<'_>) -> Result<()> {
        let error: Error = match super::refusable(self.start(tx).await)? {
            Ok(Started {
                outcome: StartOutcome::Skipped,
                id,
            }) => Code::Conflict.error(format!("it was skipped, since run {id} has its key")),
            Ok(_) => return Ok(()),
            Err(error) => error,
        };
        let run = self.tenant.run(self.id.clone());
        let plan = Plan {
            program: Digest::default(),
            key: self.start.key.clone(),
            deadline: None,
            grace: 0,
            queued: false,
        };
        self.insert(tx, &run, &plan).await?;
        ending::end(tx, &run, Status::Failed, Some(&error.into()))
            .await
            .map(drop)
    }
}

impl Write for NewRun {
    type Output = Started;

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    fn only_run(&self) -> Option<&Name> {
        Some(&self.id)
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Started> {
        let started = self.start(tx).await?;
        // Only a run that was there before can refuse this, so nothing has changed if it does.
        if let (Some(Signal { name, payload }), Some(keys)) = (&self.start.signal, &self.keys) {
            let run = self.tenant.run(started.id.clone());
            Box::pin(SendSignal::new(keys, run, name, payload, None).apply(tx)).await?;
        }
        Ok(started)
    }

    fn bytes(&self) -> usize {
        self.start
            .input
            .as_ref()
            .map_or(0, |input| input.as_str().len())
    }
}
