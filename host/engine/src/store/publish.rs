//! Publishing an event: in one transaction it is logged, and cancels, resumes and starts runs, in that order.

use std::collections::{BTreeMap, BTreeSet};

use super::sql::{rows, run_sql, sql};
use super::{NewRun, Tx, Write, control, events, inbox, journal, refusable};
use crate::event::{Matcher, Runs, Unmatched};
use crate::{
    Event, Label, Name, Overlap, Published, Result, RunKey, Start, StartOutcome, Started, Stream,
    TenantId, versioned,
};

/// Counting the runs that an event with no key is kept for stops here.
const MAX_COUNTED: i64 = 10_000;

rows! {
    struct Rule {
        workflow: Name,
        effect: String,
        matcher: Vec<u8>,
    }
}

pub struct Publish {
    pub tenant: TenantId,
    pub event: Event,
}

impl Write for Publish {
    type Output = Published;

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Published> {
        let Self { tenant, event } = self;
        let mut did = Published::default();
        if let Some(workflow) = &event.start {
            // Before the event is logged, so that the run sees it.
            let started = self
                .new_run(workflow, Some(Overlap::Skip))
                .apply(tx)
                .await?;
            if started.outcome != StartOutcome::Skipped {
                did.started.add(started.id);
            }
        }
        let number = events::advance_log(tx, *tenant).await?;
        self.log_and_act(tx, number, event.data.as_str(), did).await
    }

    fn bytes(&self) -> usize {
        self.event.data.as_str().len()
    }
}

impl Publish {
    /// `logged` is the data to keep in the log.
    pub(super) async fn log_and_act(
        &self,
        tx: &mut Tx<'_>,
        number: i64,
        logged: &str,
        mut did: Published,
    ) -> Result<Published> {
        let Self { tenant, event } = self;
        let key = event.key.as_ref().map_or("", Label::as_str);
        sql!(
            "INSERT INTO events VALUES ($1, $2, $3, $4, $5, $6)",
            tenant,
            number,
            &event.name,
            key,
            tx.now,
            logged
        )
        .on(tx.db())
        .await?;
        let sql = "SELECT workflow, effect, matcher FROM rules WHERE tenant = $1 AND event = $2 ORDER BY workflow, position";
        let rules: Vec<Rule> = sql!(sql, tenant, &event.name).all(tx.db()).await?;
        let mut reached = BTreeSet::new();
        for rule in rules.iter().filter(|rule| rule.effect == "cancel") {
            self.cancel(tx, rule, &mut did).await?;
        }
        self.resume(tx, &mut did, &mut reached).await?;
        if event.key.is_some() || rules.iter().any(|rule| rule.effect == "declare") {
            self.count_kept(tx, &mut did, &reached).await?;
        }
        let mut started = BTreeSet::from_iter(&event.start);
        for rule in rules.iter().filter(|rule| rule.effect == "start") {
            if !started.contains(&rule.workflow) && self.start(tx, rule, &mut did).await? {
                started.insert(&rule.workflow);
            }
        }
        Ok(did)
    }

    /// The inner error says why not.
    async fn matches(
        &self,
        tx: &mut Tx<'_>,
        matcher: &Matcher,
        run: &RunKey,
    ) -> Result<Result<()>> {
        let input = if matcher.needs_input() {
            super::input::read(tx.db(), run).await?
        } else {
            None
        };
        Ok(matcher.check(self.event.data.as_str(), input.as_deref()))
    }

    async fn cancel(&self, tx: &mut Tx<'_>, rule: &Rule, did: &mut Published) -> Result<()> {
        let live = match &self.event.key {
            Some(key) => sql!(
                "SELECT run FROM runs WHERE tenant = $1 AND business_key = $3 AND ended_at IS NULL AND workflow = $2",
                self.tenant,
                &rule.workflow,
                key
            ),
            None => sql!(
                "SELECT run FROM runs WHERE tenant = $1 AND workflow = $2 AND ended_at IS NULL",
                self.tenant,
                &rule.workflow
            ),
        };
        let matcher = versioned::decode(&rule.matcher)?;
        for id in live.column(tx.db()).await? {
            let run = self.tenant.run(id);
            if self.matches(tx, &matcher, &run).await?.is_ok() {
                let cancelled =
                    control::cancel(tx, run, &format!("by event {}", self.event.name)).await?;
                cancelled.into_iter().for_each(|id| did.cancelled.add(id));
            }
        }
        Ok(())
    }

    async fn resume(
        &self,
        tx: &mut Tx<'_>,
        did: &mut Published,
        reached: &mut BTreeSet<Name>,
    ) -> Result<()> {
        let Self { tenant, event } = self;
        let listeners = match &event.key {
            Some(key) => sql!(
                "SELECT run, position, matcher FROM listeners WHERE tenant = $1 AND name = $2 AND event_key = $3",
                tenant,
                &event.name,
                key
            ),
            None => sql!(
                "SELECT run, position, matcher FROM listeners WHERE tenant = $1 AND name = $2",
                tenant,
                &event.name
            ),
        };
        let mut unmatched = BTreeMap::new();
        for (id, position, matcher) in listeners
            .all::<(Name, i64, Option<Vec<u8>>)>(tx.db())
            .await?
        {
            let run = tenant.run(id);
            if reached.contains(&run.id) {
                continue;
            }
            if let Some(matcher) = matcher
                && let Err(why) = self
                    .matches(tx, &versioned::decode(&matcher)?, &run)
                    .await?
            {
                unmatched.insert(run.id, why.message);
                continue;
            }
            // This wait has its event now. The run's next park writes its listeners anew.
            run_sql!(
                "DELETE FROM listeners WHERE tenant = $1 AND run = $2 AND position = $3",
                run,
                position
            )
            .on(tx.db())
            .await?;
            inbox::poke(tx, &run).await?;
            unmatched.remove(&run.id);
            reached.insert(run.id.clone());
            did.resumed.add(run.id);
        }
        for (id, reason) in unmatched {
            journal::note(
                tx,
                &tenant.run(id.clone()),
                Stream::Unmatched,
                &crate::event::unmatched_note(&event.name, &reason),
            )
            .await?;
            note_unmatched(did, Some(id), None, reason);
        }
        Ok(())
    }

    async fn count_kept(
        &self,
        tx: &mut Tx<'_>,
        did: &mut Published,
        reached: &BTreeSet<Name>,
    ) -> Result<()> {
        let Self { tenant, event } = self;
        let live = match &event.key {
            Some(key) if event.name == crate::event::receipt_event() => sql!(
                "SELECT r.run FROM sent_messages m JOIN runs r ON r.tenant = m.tenant AND r.run = m.run
                 WHERE m.tenant = $1 AND message_id = $2 AND ended_at IS NULL LIMIT $3",
                tenant, key, MAX_COUNTED
            ),
            Some(key) => sql!(
                "SELECT run FROM runs WHERE tenant = $1 AND business_key = $2 AND ended_at IS NULL AND halt_at IS NULL LIMIT $3",
                tenant, key, MAX_COUNTED
            ),
            None => sql!(
                "SELECT run FROM runs WHERE tenant = $1 AND ended_at IS NULL AND halt_at IS NULL AND workflow IN
                     (SELECT workflow FROM rules WHERE tenant = $1 AND event = $2 AND effect = 'declare') LIMIT $3",
                tenant, &event.name, MAX_COUNTED
            ),
        };
        let live = live.column::<Name>(tx.db()).await?;
        live.into_iter()
            .filter(|id| !reached.contains(id))
            .for_each(|id| did.kept_for.add(id));
        Ok(())
    }

    /// Says whether the rule's filter let the event through.
    async fn start(&self, tx: &mut Tx<'_>, rule: &Rule, did: &mut Published) -> Result<bool> {
        let passed =
            versioned::decode::<Matcher>(&rule.matcher)?.check(self.event.data.as_str(), None);
        let started = match &passed {
            Ok(()) => refusable(self.new_run(&rule.workflow, None).apply(tx).await)?,
            Err(why) => Err(why.clone()),
        };
        let workflow = Some(rule.workflow.clone());
        match started {
            Ok(Started {
                id,
                outcome: StartOutcome::Skipped,
            }) => {
                note_unmatched(
                    did,
                    None,
                    workflow,
                    format!("no run was started, since run {id} has the key"),
                );
            }
            Ok(started) => did.started.add(started.id),
            Err(why) => note_unmatched(did, None, workflow, why.message),
        }
        Ok(passed.is_ok())
    }

    fn new_run(&self, workflow: &Name, overlap: Option<Overlap>) -> NewRun {
        let start = Start {
            input: Some(self.event.data.clone()),
            key: self.event.key.clone(),
            overlap,
            ..Start::new(workflow.clone())
        };
        NewRun::new(
            self.tenant,
            start,
            format!("by {}", crate::event::describe(&self.event.name)),
        )
    }
}

fn note_unmatched(did: &mut Published, run: Option<Name>, workflow: Option<Name>, reason: String) {
    if did.unmatched.len() < Runs::MAX_IDS {
        did.unmatched.push(Unmatched {
            run,
            workflow,
            reason,
        });
    }
}
