//! Fires schedules and polls. One that was missed while no node ran fires once, late.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::task::JoinSet;

use super::Shared;
use crate::guest::http::{Request, Timeouts};
use crate::manifest::{Poll, Timed};
use crate::secrets::Mask;
use crate::store::{DueSchedule, Fire, NewRun, NoteScheduleError, StartRecord, StoredWorkflow};
use crate::{Code, Error, Json, Label, Result, Start, Time, WorkflowState};

const BATCH: i64 = 64;
/// How soon a new deploy's triggers are seen.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const POLL_TIMEOUT: Duration = Duration::from_secs(60);

type Polls = JoinSet<(crate::Name, String)>;

impl Shared {
    pub(super) async fn fire_triggers(self: Arc<Self>) {
        let (mut polls, mut polling) = (Polls::new(), HashSet::new());
        loop {
            while let Some(Ok(finished)) = polls.try_join_next() {
                polling.remove(&finished);
            }
            let next = self
                .fire_due(&mut polls, &mut polling)
                .await
                .map_err(|error| self.report(error));
            let until_next = next
                .ok()
                .flatten()
                .map(|next| next.since(self.engine.clock.now()));
            tokio::time::sleep(until_next.unwrap_or(LOOK_EVERY).min(LOOK_EVERY)).await;
        }
    }

    /// Gives when to look again.
    async fn fire_due(
        self: &Arc<Self>,
        polls: &mut Polls,
        polling: &mut HashSet<(crate::Name, String)>,
    ) -> Result<Option<Time>> {
        let (store, now) = (&self.engine.store, self.engine.clock.now());
        let schedules = store.next_schedules(BATCH).await?;
        let first = schedules.first().map(|first| first.next_at);
        for schedule in schedules
            .into_iter()
            .take_while(|schedule| schedule.next_at <= now)
        {
            let workflow = store.workflow(schedule.tenant, &schedule.workflow).await?;
            let manifest = workflow.manifest()?;
            let Some(trigger) = manifest
                .timed_triggers()
                .find(|trigger| trigger.identity() == schedule.identity)
            else {
                continue;
            };
            let next_at = trigger
                .next_after(now, store.zone(schedule.tenant).await?)
                .unwrap_or(Time::MAX);
            let run = matches!(trigger, Timed::Schedule(_)).then(|| {
                let input = Json::of(&serde_json::json!({ "scheduled_at": schedule.next_at }));
                let start = Start {
                    input: Some(input),
                    ..Start::new(workflow.name.clone())
                };
                NewRun::new(
                    schedule.tenant,
                    start,
                    format!("by the schedule {}", schedule.identity),
                )
            });
            let claimed = store
                .write(Fire {
                    schedule: schedule.clone(),
                    next_at,
                    run,
                })
                .await?;
            let name = (workflow.name.clone(), schedule.identity.clone());
            // A poll that is slower than its interval is not begun again on top of itself.
            if let Timed::Poll(poll) = trigger
                && claimed
                && workflow.state == WorkflowState::Active
                && polling.insert(name.clone())
            {
                let (shared, poll) = (self.clone(), poll.clone());
                polls.spawn(async move {
                    let error = shared
                        .poll(&schedule, &workflow, &poll)
                        .await
                        .err()
                        .map(|error| error.message);
                    _ = shared
                        .engine
                        .store
                        .write(NoteScheduleError(schedule, error))
                        .await;
                    name
                });
            }
        }
        Ok(first)
    }

    /// One bad record does not hold up the others. The last error is the one reported.
    async fn poll(
        &self,
        schedule: &DueSchedule,
        workflow: &StoredWorkflow,
        poll: &Poll,
    ) -> Result<()> {
        let (store, tenant) = (&self.engine.store, schedule.tenant);
        let mut outcome = Ok(());
        for record in records(&self.fetch(schedule, workflow, poll).await?, &poll.records)? {
            let start = async {
                let id: Label = poll.id.label(&[("record", record.as_str())])?;
                if store
                    .has_polled(tenant, &workflow.name, &poll.url, &id)
                    .await?
                {
                    return Ok(());
                }
                record.check_size("a record")?;
                let start = Start {
                    input: Some(record.clone()),
                    ..Start::new(workflow.name.clone())
                };
                let run = NewRun::new(tenant, start, format!("by the polled record {id}"));
                store
                    .write(StartRecord {
                        url: poll.url.clone(),
                        record: id,
                        run,
                    })
                    .await
            };
            outcome = start.await.and(outcome);
        }
        outcome
    }

    async fn fetch(
        &self,
        schedule: &DueSchedule,
        workflow: &StoredWorkflow,
        poll: &Poll,
    ) -> Result<String> {
        let url: url::Url = poll.url.parse().map_err(unusable)?;
        let (grants, mut mask) = (workflow.grants()?, Mask::default());
        let mut headers = vec![("accept".to_owned(), b"application/json".to_vec())];
        for (name, secret) in &poll.secret_headers {
            let value = self
                .secret_for(schedule.tenant, &grants, secret, &url)
                .await?;
            mask.add(&value);
            headers.push((name.clone(), value.into_bytes()));
        }
        let timeout = Some(POLL_TIMEOUT.as_nanos() as u64);
        let request = Request {
            method: "GET".to_owned(),
            url: poll.url.clone(),
            headers,
            body: Vec::new(),
            timeouts: Timeouts {
                connect: None,
                first_byte: timeout,
                between_bytes: timeout,
            },
        };
        let sent = self.send_granted(&grants, request, &mask).await;
        match sent.map_err(|(_, denial)| unusable(denial))? {
            Ok(response) if (200..300).contains(&response.status) => {
                String::from_utf8(response.body).map_err(unusable)
            }
            Ok(response) => Err(unusable(format!(
                "the response had status {}",
                response.status
            ))),
            Err(error) => Err(unusable(format!("{error:?}"))),
        }
    }
}

/// Each record keeps its own text.
fn records(body: &str, path: &str) -> Result<Vec<Json>> {
    let mut json = body.trim_start_matches('\u{feff}');
    for field in path.split('.').filter(|field| !field.is_empty()) {
        let object: std::collections::HashMap<String, &RawValue> =
            serde_json::from_str(json).map_err(unusable)?;
        json = object
            .get(field)
            .ok_or_else(|| unusable(format!("the response has no field {field:?}")))?
            .get();
    }
    serde_json::from_str(json)
        .map_err(|cause| unusable(format!("the records are not a list: {cause}")))
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Code::InvalidInput.error(format!("the poll failed: {cause}"))
}
