//! Requests that were committed with a slice, and whose outcome is not yet known.

use sqlx::{AnyConnection, Row};

use super::inbox::deliver;
use super::runs::run_key;
use super::{Store, Write, of_run};
use crate::{Result, RunKey, Scope, Time};

#[derive(Clone)]
pub struct Outgoing {
    pub run: RunKey,
    pub topic: String,
    pub dispatched_at: Time,
}

impl Store {
    /// In the order in which they were made.
    pub async fn unanswered(&self, scope: &Scope) -> Result<Vec<Outgoing>> {
        let query = match scope {
            Scope::All => sqlx::query(
                "SELECT tenant, run, topic, dispatched_at FROM outbox ORDER BY dispatched_at, position",
            ),
            Scope::Run(run) => of_run(
                "SELECT tenant, run, topic, dispatched_at FROM outbox
                 WHERE tenant = $1 AND run = $2 ORDER BY dispatched_at, position",
                run,
            ),
        };
        let outgoing = |row| {
            Ok(Outgoing {
                run: run_key(row)?,
                topic: row.try_get("topic")?,
                dispatched_at: Time(row.try_get("dispatched_at")?),
            })
        };
        query
            .fetch_all(&self.pool)
            .await?
            .iter()
            .map(outgoing)
            .collect()
    }

    pub async fn request(&self, run: &RunKey, topic: &str) -> Result<Option<Vec<u8>>> {
        let query = of_run(
            "SELECT bytes FROM outbox WHERE tenant = $1 AND run = $2 AND topic = $3",
            run,
        );
        Ok(query
            .bind(topic)
            .try_map(|row| row.try_get(0))
            .fetch_optional(&self.pool)
            .await?)
    }
}

/// Moves a request's outcome to its run's inbox, once, if the run still wants it.
#[derive(Clone)]
pub struct Answer {
    pub to: Outgoing,
    pub messages: std::sync::Arc<[Vec<u8>]>,
    pub now: Time,
}

impl Write for Answer {
    type Output = ();

    async fn apply(&self, tx: &mut AnyConnection) -> sqlx::Result<()> {
        let Outgoing { run, topic, .. } = &self.to;
        let delete = of_run(
            "DELETE FROM outbox WHERE tenant = $1 AND run = $2 AND topic = $3 RETURNING wanted",
            run,
        );
        let wanted: Vec<i64> = delete
            .bind(topic)
            .try_map(|row| row.try_get(0))
            .fetch_all(&mut *tx)
            .await?;
        if wanted == [1] {
            deliver(tx, run, topic, &self.messages, 0, self.now).await?;
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.messages.iter().map(Vec::len).sum()
    }
}
