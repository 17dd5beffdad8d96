//! What is addressed to a run. It is stored first and matched after, so arriving early is no race.
//!
//! A message's number comes from its run's row, whose lock orders arrivals with the run's commits.

use serde::{Deserialize, Serialize};

use super::sql::{Db, rows, run_sql};
use super::{Store, Tx, Write, questions, runs};
use crate::keys::{Keys, Sealed};
use crate::{Code, Json, Name, Result, RunKey, TenantId, Time, guest, limits, versioned};

rows! {
    #[derive(Debug, Clone, Copy)]
    pub struct Arrival {
        message: i64,
        arrived_at: Time,
    }

    #[derive(Clone)]
    pub struct Message {
        topic: String,
        message: i64,
        arrived_at: Time,
        /// If they are few.
        bytes: Option<Vec<u8>>,
    }
}

/// A signal, or a call to a link, as it is stored.
#[derive(Serialize, Deserialize)]
pub struct Delivery {
    pub data: String,
    /// If its sender waits for a reply.
    pub question: Option<Name>,
}

/// All of a run's messages, if it has only a few. Each topic's are in order.
pub(super) async fn all_if_few(db: impl Db<'_>, run: &RunKey) -> Result<Option<Vec<Message>>> {
    let sql = "SELECT topic, message, arrived_at, CASE WHEN octet_length(bytes) <= 4096 THEN bytes END AS bytes
               FROM inbox WHERE tenant = $1 AND run = $2 ORDER BY topic, message LIMIT 5";
    let found = run_sql!(sql, run).together().all(db).await?;
    Ok((found.len() < 5).then_some(found))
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
        let sql = "SELECT message, arrived_at FROM inbox
                   WHERE tenant = $1 AND run = $2 AND topic = $3 AND message > $4 ORDER BY message LIMIT $5";
        run_sql!(sql, run, topic, after, limit as i64)
            .all(&self.pool)
            .await
    }

    pub async fn message(
        &self,
        run: &RunKey,
        topic: &str,
        message: i64,
    ) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM inbox WHERE tenant = $1 AND run = $2 AND topic = $3 AND message = $4";
        run_sql!(sql, run, topic, message).value(&self.pool).await
    }
}

/// Counts arrivals, and wakes the run if it is listening. Gives the last one's number, or none if the
/// run is not there or would have too many signals pending. A failed run takes all but signals, for its retry.
async fn announce(
    tx: &mut Tx<'_>,
    run: &RunKey,
    count: usize,
    signals: i64,
) -> Result<Option<i64>> {
    let sql = "UPDATE runs SET last_message = last_message + $3, pending_signals = pending_signals + $4,
                   wake_at = CASE WHEN listening = 1 AND (wake_at IS NULL OR wake_at > $5) THEN $5 ELSE wake_at END
               WHERE tenant = $1 AND run = $2 AND (ended_at IS NULL OR (status = 'failed' AND $4 = 0))
                   AND pending_signals + $4 <= $6
               RETURNING last_message, listening";
    let found: Option<(i64, i64)> = run_sql!(
        sql,
        run,
        count as i64,
        signals,
        tx.now,
        limits::PENDING_SIGNALS
    )
    .together()
    .one(tx.db())
    .await?;
    if let Some((_, 1)) = found {
        tx.changed(run, None, true);
    }
    Ok(found.map(|(last, _)| last))
}

/// Has a run look again at something that it reads for itself, such as a child or an event.
pub(super) async fn poke(tx: &mut Tx<'_>, run: &RunKey) -> Result<()> {
    announce(tx, run, 1, 0).await.map(drop)
}

/// Stores consecutive messages. False if the run does not take them.
pub(super) async fn deliver(
    tx: &mut Tx<'_>,
    run: &RunKey,
    topic: &str,
    messages: &[Vec<u8>],
    signals: i64,
) -> Result<bool> {
    let Some(last) = announce(tx, run, messages.len(), signals).await? else {
        return Ok(false);
    };
    for (message, bytes) in (last + 1 - messages.len() as i64..).zip(messages) {
        run_sql!(
            "INSERT INTO inbox VALUES ($1, $2, $3, $4, $5, $6)",
            run,
            topic,
            message,
            tx.now,
            bytes
        )
        .together()
        .on(tx.db())
        .await?;
    }
    Ok(true)
}

pub struct SendSignal {
    run: RunKey,
    topic: String,
    sealed: Vec<u8>,
    /// The question, and the run that asks it unless a caller does.
    question: Option<(Name, Option<Name>)>,
}

impl SendSignal {
    pub fn new(
        keys: &Keys,
        run: RunKey,
        name: &Name,
        payload: &Json,
        question: Option<(Name, Option<Name>)>,
    ) -> Self {
        Self::under(keys, run, guest::signal_topic(name), payload, question)
    }

    pub fn under(
        keys: &Keys,
        run: RunKey,
        topic: String,
        data: &Json,
        question: Option<(Name, Option<Name>)>,
    ) -> Self {
        let delivery = Delivery {
            data: data.as_str().to_owned(),
            question: question.as_ref().map(|(question, _)| question.clone()),
        };
        let sealed = keys.seal(
            &run,
            Sealed::Message { topic: &topic },
            &versioned::encode(&delivery),
        );
        Self {
            run,
            topic,
            sealed,
            question,
        }
    }
}

impl Write for SendSignal {
    /// The question, if there is one.
    type Output = Option<Name>;

    fn tenant(&self) -> TenantId {
        self.run.tenant
    }

    fn only_run(&self) -> Option<&Name> {
        Some(&self.run.id)
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Option<Name>> {
        let Self {
            run,
            topic,
            sealed,
            question,
        } = self;
        if !deliver(tx, run, topic, std::slice::from_ref(sealed), 1).await? {
            return Err(match runs::status(tx.db(), run).await? {
                status if status.has_ended() => run.has_ended(status),
                _ => Code::TooLarge.error(format!(
                    "run {} already has {} signals that it has not taken",
                    run.id,
                    limits::PENDING_SIGNALS
                )),
            });
        }
        if let Some((question, asker)) = question {
            questions::ask(tx, run.tenant, question, asker.as_ref(), Some(&run.id)).await?;
        }
        Ok(question.as_ref().map(|(question, _)| question.clone()))
    }

    fn bytes(&self) -> usize {
        self.sealed.len()
    }
}
