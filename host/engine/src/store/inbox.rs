//! What is addressed to a run. It is stored first and matched after, so arriving early is no race.
//!
//! A message's number comes from its run's row, whose lock orders arrivals with the run's commits.

use sqlx::{AnyConnection, Row};

use super::{Store, Write, of_run};
use crate::{Code, Result, RunKey, Time, limits};

#[derive(Debug, Clone, Copy)]
pub struct Arrival {
    pub message: i64,
    pub at: Time,
}

impl Store {
    /// The oldest messages of a topic whose numbers are above `after`.
    pub async fn arrivals(
        &self,
        run: &RunKey,
        topic: &str,
        after: i64,
        limit: usize,
    ) -> Result<Vec<Arrival>> {
        let query = of_run(
            "SELECT message, arrived_at FROM inbox
             WHERE tenant = $1 AND run = $2 AND topic = $3 AND message > $4 ORDER BY message LIMIT $5",
            run,
        );
        let query = query
            .bind(topic)
            .bind(after)
            .bind(limit as i64)
            .try_map(|row| {
                Ok(Arrival {
                    message: row.try_get(0)?,
                    at: Time(row.try_get(1)?),
                })
            });
        Ok(query.fetch_all(&self.pool).await?)
    }

    pub async fn message(
        &self,
        run: &RunKey,
        topic: &str,
        message: i64,
    ) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM inbox WHERE tenant = $1 AND run = $2 AND topic = $3 AND message = $4";
        let query = of_run(sql, run)
            .bind(topic)
            .bind(message)
            .try_map(|row| row.try_get(0));
        Ok(query.fetch_optional(&self.pool).await?)
    }
}

/// Stores consecutive messages, and wakes the run if it is listening. False if the
/// run is not there, has ended, or would have too many signals pending.
pub(super) async fn deliver(
    tx: &mut AnyConnection,
    run: &RunKey,
    topic: &str,
    messages: &[Vec<u8>],
    signals: i64,
    now: Time,
) -> sqlx::Result<bool> {
    let update = of_run(
        "UPDATE runs SET last_message = last_message + $3, pending_signals = pending_signals + $4,
             wake_at = CASE WHEN listening = 1 AND (wake_at IS NULL OR wake_at > $5) THEN $5 ELSE wake_at END
         WHERE tenant = $1 AND run = $2 AND status IN ('running', 'snoozed', 'waiting')
             AND pending_signals + $4 <= $6
         RETURNING last_message",
        run,
    );
    let update = update
        .bind(messages.len() as i64)
        .bind(signals)
        .bind(now.0)
        .bind(limits::PENDING_SIGNALS);
    let Some(row) = update.fetch_all(&mut *tx).await?.pop() else {
        return Ok(false);
    };
    let first = row.try_get::<i64, _>(0)? + 1 - messages.len() as i64;
    for (message, bytes) in (first..).zip(messages) {
        let insert = of_run("INSERT INTO inbox VALUES ($1, $2, $3, $4, $5, $6)", run);
        insert
            .bind(topic)
            .bind(message)
            .bind(now.0)
            .bind(bytes)
            .execute(&mut *tx)
            .await?;
    }
    Ok(true)
}

pub struct SendSignal {
    pub run: RunKey,
    pub topic: String,
    pub payload: Vec<u8>,
    pub now: Time,
}

impl Write for SendSignal {
    type Output = Result<()>;

    async fn apply(&self, tx: &mut AnyConnection) -> sqlx::Result<Result<()>> {
        let Self {
            run,
            topic,
            payload,
            now,
        } = self;
        if deliver(tx, run, topic, std::slice::from_ref(payload), 1, *now).await? {
            return Ok(Ok(()));
        }
        let query = of_run(
            "SELECT status FROM runs WHERE tenant = $1 AND run = $2",
            run,
        );
        let status: Option<String> = query
            .try_map(|row| row.try_get(0))
            .fetch_optional(tx)
            .await?;
        Ok(Err(match status {
            None => run.not_found(),
            Some(status) if status.parse().is_ok_and(crate::Status::has_ended) => {
                Code::RunEnded.error(format!("run {} has already {status}", run.id))
            }
            Some(_) => Code::TooLarge.error(format!(
                "run {} already has {} signals that it has not taken",
                run.id,
                limits::PENDING_SIGNALS
            )),
        }))
    }

    fn bytes(&self) -> usize {
        self.payload.len()
    }
}
