//! Waking, cancelling, halting and retrying: one run, or all that match a filter.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::store::{Act, Audited};
use crate::{Engine, Json, Result, RunFilter, RunKey, Status, TenantId};

/// Runs in one transaction.
const BATCH: u32 = 200;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    Wake,
    Cancel,
    Halt,
    Retry,
    RetryFromStart,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Acted {
    /// The runs that it applies to: failed ones for a retry, and live ones otherwise.
    pub matched: usize,
    /// Those that it changed, with the children that followed.
    pub changed: usize,
}

impl Action {
    fn applies_to(self, status: Status) -> bool {
        match self {
            Self::Retry | Self::RetryFromStart => status == Status::Failed,
            _ => !status.has_ended(),
        }
    }
}

impl Engine {
    pub async fn act(&self, run: &RunKey, action: Action) -> Result<Acted> {
        let act = Act {
            tenant: run.tenant,
            runs: vec![run.id.clone()],
            action,
        };
        let describe = |outcomes: &Vec<Result<usize>>| outcomes[0].is_ok().then(String::new);
        let changed = self
            .store
            .write(Audited::new(action, &run.id, act).described(describe))
            .await?
            .into_iter()
            .sum::<Result<usize>>()?;
        Ok(Acted {
            matched: 1,
            changed,
        })
    }

    /// Runs that start meanwhile are left alone. A dry run only counts.
    pub async fn act_on_all(
        &self,
        tenant: TenantId,
        filter: &RunFilter,
        action: Action,
        dry_run: bool,
    ) -> Result<Acted> {
        let (mut acted, mut after) = (Acted::default(), None);
        if dry_run && filter.is_tallied() {
            let tallies = self.store.tallies(tenant, filter).await?.into_iter();
            let tallies = tallies.filter(|&(.., status, _)| action.applies_to(status));
            acted.matched = tallies.map(|(.., runs)| runs as usize).sum();
            return Ok(acted);
        }
        loop {
            let page = self.store.runs(tenant, filter, after, BATCH).await?;
            let runs: Vec<_> = page
                .items
                .into_iter()
                .filter(|run| action.applies_to(run.status))
                .map(|run| run.id)
                .collect();
            acted.matched += runs.len();
            if !dry_run && !runs.is_empty() {
                let (subject, ids) = (format!("{} runs", runs.len()), Json::of(&runs));
                let act = Audited::new(
                    action,
                    subject,
                    Act {
                        tenant,
                        runs,
                        action,
                    },
                );
                acted.changed += self
                    .store
                    .write(act.detail(ids.as_str().to_owned()))
                    .await?
                    .into_iter()
                    .flatten()
                    .sum::<usize>();
            }
            after = page.next;
            if after.is_none() {
                return Ok(acted);
            }
        }
    }
}
