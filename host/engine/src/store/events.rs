//! The tenant's log of events, which each run reads for itself, and the listeners that say whom to wake.

use super::sql::{rows, run_sql, sql};
use super::{Store, Tx, inbox};
use crate::event::Matcher;
use crate::{Name, Result, RunKey, TenantId, Time, versioned};

rows! {
    pub struct LoggedEvent {
        event: i64,
        published_at: Time,
        data: String,
    }
}

pub struct Listener {
    pub name: Name,
    /// Empty for a run that has none. An event with no key reaches every listener.
    pub key: String,
    pub matcher: Matcher,
}

impl Store {
    /// The oldest with exactly this name and key whose numbers are in `(after, up_to]`.
    pub async fn events(
        &self,
        tenant: TenantId,
        name: &Name,
        key: &str,
        after: i64,
        up_to: i64,
        limit: i64,
    ) -> Result<Vec<LoggedEvent>> {
        let sql = "SELECT event, published_at, data FROM events
                   WHERE tenant = $1 AND name = $2 AND event_key = $3 AND event > $4 AND event <= $5 ORDER BY event LIMIT $6";
        sql!(sql, tenant, name, key, after, up_to, limit)
            .all(&self.pool)
            .await
    }
}

/// Gives the next event's number. The tenant's lock is held until the commit, so none shows before an earlier one.
pub(super) async fn advance_log(tx: &mut Tx<'_>, tenant: TenantId) -> Result<i64> {
    let sql =
        "UPDATE tenants SET last_event = last_event + 1 WHERE tenant = $1 RETURNING last_event";
    Ok(sql!(sql, tenant).value(tx.db()).await?.unwrap_or_default())
}

/// Stores what a parking run listens for, and wakes it if such an event came after `seen`, during its slice.
pub(super) async fn listen(
    tx: &mut Tx<'_>,
    run: &RunKey,
    listeners: &[Listener],
    seen: i64,
) -> Result<()> {
    let last = sql!(
        "SELECT last_event FROM tenants WHERE tenant = $1",
        run.tenant
    );
    let mut may_have_missed = last.value(tx.db()).await? > Some(seen);
    for (position, Listener { name, key, matcher }) in (0i64..).zip(listeners) {
        let matcher = (!matcher.is_empty()).then(|| versioned::encode(matcher));
        run_sql!(
            "INSERT INTO listeners VALUES ($1, $2, $3, $4, $5, $6)",
            run,
            position,
            name,
            key,
            matcher
        )
        .on(tx.db())
        .await?;
        let sql = "SELECT event FROM events WHERE tenant = $1 AND name = $2 AND event_key IN ($3, '') AND event > $4 LIMIT 1";
        if may_have_missed
            && sql!(sql, run.tenant, name, key, seen)
                .value::<i64>(tx.db())
                .await?
                .is_some()
        {
            inbox::poke(tx, run).await?;
            may_have_missed = false;
        }
    }
    Ok(())
}
