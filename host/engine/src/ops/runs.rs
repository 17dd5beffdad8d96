//! Starting runs, signalling them, and looking at them.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;
use tokio::time::Instant;
use utoipa::ToSchema;

use crate::store::{NewRun, Once, Repeatable, SendSignal};
use crate::{
    Change, Engine, Entry, Found, Json, Label, Name, Overlap, Position, Result, Run, RunDetail,
    RunFilter, RunKey, Status, TenantId,
};

/// Another process's commits are not announced here, so a waiter also looks this often.
const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    pub workflow: Name,
    /// Starting again with the same id, workflow and input finds the run that is there.
    pub id: Option<Name>,
    #[schema(nullable = false)]
    pub input: Option<Json>,
    /// The business key, in place of the one that the manifest would give.
    pub key: Option<Label>,
    /// In place of the manifest's.
    pub overlap: Option<Overlap>,
    /// A duration, in place of the manifest's.
    #[schema(example = "7d")]
    pub deadline: Option<String>,
    /// Sent in the same transaction: to the live run of this key if there is one, or else to the new run.
    #[serde(default, deserialize_with = "crate::json::optional_object")]
    pub signal: Option<Signal>,
}

impl Start {
    pub fn new(workflow: Name) -> Self {
        Self {
            workflow,
            id: None,
            input: None,
            key: None,
            overlap: None,
            deadline: None,
            signal: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    pub name: Name,
    #[serde(default = "Json::null")]
    pub payload: Json,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Started {
    pub id: Name,
    pub outcome: StartOutcome,
}

/// `queued` waits for its key. With `skipped` the id is that of the run that has the key.
/// `found` is a run that this id or idempotency key had started before.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum StartOutcome {
    Started,
    Queued,
    Skipped,
    Found,
}

/// A signal, or a call to a link, that is stored.
pub struct Sent {
    /// For [`Engine::reply`], if a reply was asked for.
    pub question: Option<Name>,
    /// Whether its idempotency key had sent it before.
    pub duplicate: bool,
}

fn requested(tenant: TenantId, start: Start, key: Option<&Label>) -> (NewRun, Option<Repeatable>) {
    let repeatable = Repeatable::new(&["start"], key, &start);
    (NewRun::new(tenant, start, "by request"), repeatable)
}

impl Engine {
    pub async fn start(
        &self,
        tenant: TenantId,
        start: Start,
        idempotency_key: Option<&Label>,
    ) -> Result<Started> {
        let (new, repeatable) = requested(tenant, start, idempotency_key);
        self.start_once(new, repeatable).await
    }

    /// As [`Self::start`], and then as [`Self::ended`].
    pub async fn start_and_wait(
        &self,
        tenant: TenantId,
        start: Start,
        idempotency_key: Option<&Label>,
        wait: Duration,
    ) -> Result<(Started, RunDetail)> {
        let (new, repeatable) = requested(tenant, start, idempotency_key);
        let (expected, deadline) = (tenant.run(new.id.clone()), Instant::now() + wait);
        // Waiting from before the start spares a look at a run that has only just begun.
        let mut waiter = self.hub.waiter(&expected, true);
        let started = self.start_once(new, repeatable).await?;
        if started.outcome == StartOutcome::Started
            && let Some(ended) = waiter.changed(self.next_look(deadline)).await
        {
            return Ok((started, ended));
        }
        let left = deadline.saturating_duration_since(Instant::now());
        let run = self.ended(&tenant.run(started.id.clone()), left).await?;
        Ok((started, run))
    }

    pub(super) async fn start_once(
        &self,
        run: NewRun,
        repeatable: Option<Repeatable>,
    ) -> Result<Started> {
        run.start
            .input
            .iter()
            .try_for_each(|input| input.check_size("the input"))?;
        run.start
            .signal
            .iter()
            .try_for_each(|signal| signal.payload.check_size("the payload"))?;
        let run = NewRun {
            keys: Some(self.keys.clone()),
            node: self.hub.claimant(),
            ..run
        };
        Ok(
            match self.store.grow(Once(run.tenant, repeatable, run)).await? {
                (started, true) => Started {
                    outcome: StartOutcome::Found,
                    ..started
                },
                (started, false) => started,
            },
        )
    }

    /// The run takes it when it waits for a signal of that name.
    pub async fn signal(
        &self,
        run: &RunKey,
        signal: &Signal,
        wants_reply: bool,
        idempotency_key: Option<&Label>,
    ) -> Result<Sent> {
        signal.payload.check_size("the payload")?;
        let question = wants_reply.then(|| (Name::random(), None));
        let send = SendSignal::new(
            &self.keys,
            run.clone(),
            &signal.name,
            &signal.payload,
            question,
        );
        let repeatable = Repeatable::new(&["signal", run.id.as_str()], idempotency_key, signal);
        let (question, duplicate) = self.store.grow(Once(run.tenant, repeatable, send)).await?;
        Ok(Sent {
            question,
            duplicate,
        })
    }

    /// None if the run has not answered within `wait`. Its refusal is an error.
    pub async fn reply(
        &self,
        run: &RunKey,
        question: &Name,
        wait: Duration,
    ) -> Result<Option<Json>> {
        let (mut waiter, deadline) = (self.hub.waiter(run, false), Instant::now() + wait);
        loop {
            match self.store.answer(&self.keys, run.tenant, question).await? {
                Some((_, answer)) => return Json::parse(&answer?, "the reply").map(Some),
                None if Instant::now() >= deadline => return Ok(None),
                None => _ = waiter.changed(self.next_look(deadline)).await,
            }
        }
    }

    pub async fn run(&self, run: &RunKey) -> Result<RunDetail> {
        self.store.run(run).await?.ok_or_else(|| run.not_found())
    }

    pub async fn status(&self, run: &RunKey) -> Result<Status> {
        self.store.status(run).await
    }

    /// The run once it has ended, or as it is after `wait`.
    pub async fn ended(&self, run: &RunKey, wait: Duration) -> Result<RunDetail> {
        let (mut waiter, deadline) = (self.hub.waiter(run, true), Instant::now() + wait);
        loop {
            let found = self.run(run).await?;
            if found.run.status.has_ended() || Instant::now() >= deadline {
                return Ok(found);
            }
            if let Some(ended) = waiter.changed(self.next_look(deadline)).await {
                return Ok(ended);
            }
        }
    }

    fn next_look(&self, deadline: Instant) -> Instant {
        let look_every = match (self.hub.sees_all(), self.store.is_shared()) {
            (false, _) => LOOK_EVERY,
            (true, true) => LOOK_EVERY * 4,
            (true, false) => LOOK_EVERY * 20,
        };
        deadline.min(Instant::now() + look_every)
    }

    /// Newest first. Where matches are rare, one call may give few of them, or none.
    pub async fn runs(
        &self,
        tenant: TenantId,
        filter: &RunFilter,
        after: Option<Position>,
        limit: u32,
    ) -> Result<Found<Run>> {
        self.store.runs(tenant, filter, after, limit).await
    }

    /// The next few entries of a run's timeline, with their numbers, which are in `(after, up_to]`.
    pub async fn journal(&self, run: &RunKey, after: i64, up_to: i64) -> Result<Vec<(i64, Entry)>> {
        self.store.journal(run, after, up_to).await
    }

    /// Every change of status that this process commits from now on, for all tenants.
    pub fn watch(&self) -> broadcast::Receiver<Change> {
        self.hub.watchers.subscribe()
    }

    /// For making an answer of several reads: it waits for the disk once, where each of them would.
    pub async fn answering<T>(&self, answer: impl Future<Output = T>) -> T {
        self.store.syncs().answering(answer).await
    }
}
