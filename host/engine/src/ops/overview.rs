//! What an operator sees at a glance: counts of runs, what falls due, and where one run is parked.

use std::collections::HashSet;
use std::time::Duration;

use hibernal_snapshot::Snapshot;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::keys::Sealed;
use crate::plugin::Body;
use crate::{Code, Engine, GraphStep, Name, Result, RunFilter, RunKey, Status, TenantId, Time};

/// Wake-ups that one call counts.
const MOST_COUNTED: i64 = 100_000;
const MOST_FRAMES: usize = 256;
const MOST_NAME_CHARS: usize = 500;

#[derive(Debug, Serialize, ToSchema)]
pub struct Count {
    pub workflow: Name,
    pub version: String,
    pub status: Status,
    pub runs: i64,
}

/// Of the runs that started in one hour, how many now have one status.
#[derive(Debug, Serialize, ToSchema)]
pub struct HourCount {
    pub hour: Time,
    pub status: Status,
    pub runs: i64,
}

/// The runs that fall due in one step of time, by a timer, a timeout or a deadline.
#[derive(Debug, Serialize, ToSchema)]
pub struct WakeUps {
    pub from: Time,
    pub runs: i64,
    /// True if counting stopped at this many.
    pub or_more: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Stack {
    /// The names of the innermost 256 functions, innermost first, or a file's steps. Empty if the run has no saved instance.
    pub frames: Vec<String>,
    /// How many there are in all.
    pub depth: usize,
}

impl Engine {
    pub async fn counts(&self, tenant: TenantId, workflow: Option<Name>) -> Result<Vec<Count>> {
        let filter = RunFilter {
            workflow,
            ..RunFilter::default()
        };
        let count = |(workflow, program, status, runs)| Count {
            workflow,
            version: hex::encode(program),
            status,
            runs,
        };
        let tallies = self.store.tallies(tenant, &filter).await?;
        Ok(tallies.into_iter().map(count).collect())
    }

    pub async fn history(&self, tenant: TenantId, back: Duration) -> Result<Vec<HourCount>> {
        let hours = self
            .store
            .history(tenant, self.clock.now().minus(back))
            .await?;
        let count = |(hour, status, runs)| HourCount { hour, status, runs };
        Ok(hours.into_iter().map(count).collect())
    }

    /// Gives fewer steps than were asked for if it has counted its fill, but always the first.
    pub async fn wake_ups(
        &self,
        tenant: TenantId,
        from: Option<Time>,
        step: Duration,
        steps: u32,
    ) -> Result<Vec<WakeUps>> {
        let mut from = from.unwrap_or_else(|| self.clock.now());
        let (mut counted, mut left) = (Vec::new(), MOST_COUNTED);
        for _ in 0..steps {
            let runs = self
                .store
                .due_between(tenant, from, from.plus(step), left)
                .await?;
            let or_more = runs == left;
            if !or_more || left == MOST_COUNTED {
                counted.push(WakeUps {
                    from,
                    runs,
                    or_more,
                });
            }
            if or_more {
                break;
            }
            (from, left) = (from.plus(step), left - runs);
        }
        Ok(counted)
    }

    /// Read from the run's last snapshot, which a failed run keeps too. The run is not restored.
    pub async fn stack(&self, run: &RunKey) -> Result<Stack> {
        let (program, Some(sealed), steps) = self.store.saved(run).await? else {
            return Ok(Stack::default());
        };
        let (frames, depth) = match &self.plugins.get(run.tenant, program).await?.body {
            Body::Component(program, _) => {
                let snapshot = Snapshot::decode(&self.keys.open(run, Sealed::Snapshot, &sealed)?)
                    .map_err(|cause| Code::DamagedData.error(format!("{cause:#}")))?;
                program.stack_of(&snapshot, MOST_FRAMES)
            }
            Body::File(file) => {
                let ids: HashSet<_> = steps.iter().flat_map(|ids| ids.split(' ')).collect();
                let steps = file.graph().steps.into_iter().rev();
                let at = steps
                    .filter(|step| ids.contains(&*step.id))
                    .take(MOST_FRAMES);
                let name =
                    |step: GraphStep| format!("line {}: {} {}", step.line, step.kind, step.summary);
                (at.map(name).collect(), ids.len())
            }
        };
        let cut = |name| format!("{name:.MOST_NAME_CHARS$}");
        Ok(Stack {
            frames: frames.into_iter().map(cut).collect(),
            depth,
        })
    }
}
