//! Asks the database what is due soon, and on PostgreSQL claims a share of it.

use std::time::Duration;

use super::agenda::WINDOW;
use super::{Scope, Shared};
use crate::store::Outgoing;
use crate::{Result, RunKey, TenantId, Time};

/// How far ahead a node holds wake-ups. Several sweeps fit in it.
const NEAR: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Swept {
    pub wakes: Vec<(Time, RunKey)>,
    /// The tenants that have more near wake-ups, and from when.
    pub overflows: Vec<(TenantId, Time)>,
    /// The first wake-up that is not near.
    pub beyond: Earliest,
    pub unanswered: Vec<Outgoing>,
}

impl Shared {
    /// A node of one run holds all its wake-ups.
    pub(super) fn near(&self, now: Time) -> Time {
        match self.config.scope {
            Scope::All => now.plus(NEAR),
            Scope::Run(_) => Time::MAX,
        }
    }

    /// `unsure` says that the outbox may hold requests of this node's that it is not sending.
    pub(super) async fn sweep_all(&self, unsure: bool) -> Result<Swept> {
        let (store, scope, mut swept) = (&self.engine.store, &self.config.scope, Swept::default());
        let (near, claimant) = (
            self.near(self.engine.clock.now()),
            self.engine.hub.claimant(),
        );
        if store.adopt_requests(scope, claimant).await? || unsure {
            swept.unanswered = store.unanswered(scope, claimant).await?;
        }
        for (tenant, first) in store.first_wakes(scope).await? {
            match first <= near {
                true => self.sweep_tenant(tenant, &mut swept).await?,
                false => swept.beyond.note(Some(first)),
            }
        }
        Ok(swept)
    }

    pub(super) async fn sweep_tenant(&self, tenant: TenantId, swept: &mut Swept) -> Result<()> {
        let (store, scope) = (&self.engine.store, &self.config.scope);
        let (near, claimant) = (
            self.near(self.engine.clock.now()),
            self.engine.hub.claimant(),
        );
        let mut wakes = store
            .next_wakes(tenant, scope, claimant, near, WINDOW)
            .await?;
        if let Some(far) = wakes.iter().position(|(time, _)| *time > near) {
            swept.beyond.note(Some(wakes[far].0));
            wakes.truncate(far);
        }
        wakes.extend(
            store
                .claim_wakes(tenant, scope, claimant, near, WINDOW - wakes.len())
                .await?,
        );
        if wakes.len() == WINDOW {
            swept
                .overflows
                .extend(wakes.iter().map(|(time, _)| (tenant, *time)).max());
        }
        swept
            .wakes
            .extend(wakes.into_iter().map(|(time, id)| (time, tenant.run(id))));
        Ok(())
    }
}

#[derive(Default, Clone, Copy)]
pub struct Earliest(pub Option<Time>);

impl Earliest {
    pub fn note(&mut self, time: Option<Time>) {
        self.0 = self.0.into_iter().chain(time).min();
    }
}
