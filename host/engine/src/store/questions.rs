//! What a run or a caller has asked, and the answer once there is one: a reply to a signal,
//! what an event did, whether a mail was taken. The asker reads it here, and a run drops it after.

use super::sql::sql;
use super::{Store, Tx, inbox};
use crate::keys::{Keys, Sealed};
use crate::{Code, Name, Result, Status, TenantId, Time, versioned};

/// JSON text, or why there is none.
pub type Answer = Result<String>;

impl Store {
    /// With its time. A run that ends without replying has answered by that.
    pub async fn answer(
        &self,
        keys: &Keys,
        tenant: TenantId,
        question: &Name,
    ) -> Result<Option<(Time, Answer)>> {
        type Row = (
            Option<Time>,
            Option<Vec<u8>>,
            Option<Vec<u8>>,
            Option<Name>,
            Option<Status>,
            Option<Time>,
        );
        let sql = "SELECT answered_at, answer, reply, target, status, ended_at FROM questions q
                   LEFT JOIN runs r ON r.tenant = q.tenant AND r.run = q.target WHERE q.tenant = $1 AND question = $2";
        let unanswered = |target, how: &str| {
            Err(Code::RunEnded.error(format!("run {target} {how} without replying")))
        };
        Ok(
            match sql!(sql, tenant, question).one::<Row>(&self.pool).await? {
                Some((Some(at), Some(answer), ..)) => Some((at, versioned::decode(&answer)?)),
                Some((Some(at), _, Some(reply), ..)) => {
                    let reply = keys.open(&tenant.run(question.clone()), Sealed::Reply, &reply)?;
                    Some((at, versioned::decode(&reply)?))
                }
                Some((.., Some(target), Some(status), Some(at))) => {
                    Some((at, unanswered(target, &status.as_ending())))
                }
                Some((.., Some(target), None, _)) => {
                    Some((Time::default(), unanswered(target, "ended")))
                }
                _ => None,
            },
        )
    }
}

pub(super) async fn ask(
    tx: &mut Tx<'_>,
    tenant: TenantId,
    question: &Name,
    asker: Option<&Name>,
    target: Option<&Name>,
) -> Result<()> {
    let sql = "INSERT INTO questions VALUES ($1, $2, $3, $4, $5, NULL, NULL, NULL)";
    sql!(sql, tenant, question, asker, target, tx.now)
        .on(tx.db())
        .await
        .map(drop)
}

/// The host's own answer, which holds nothing that a run said.
pub(super) async fn answer(
    tx: &mut Tx<'_>,
    tenant: TenantId,
    question: &Name,
    answer: &Answer,
) -> Result<()> {
    settle(tx, tenant, question, Some(&versioned::encode(answer)), None).await
}

pub(super) async fn reply(
    tx: &mut Tx<'_>,
    tenant: TenantId,
    question: &Name,
    sealed: &[u8],
) -> Result<()> {
    settle(tx, tenant, question, None, Some(sealed)).await
}

/// Only the first counts, and none does once the asker has lost interest.
async fn settle(
    tx: &mut Tx<'_>,
    tenant: TenantId,
    question: &Name,
    answer: Option<&[u8]>,
    reply: Option<&[u8]>,
) -> Result<()> {
    let sql = "UPDATE questions SET answered_at = $3, answer = $4, reply = $5
               WHERE tenant = $1 AND question = $2 AND answered_at IS NULL RETURNING run";
    match sql!(sql, tenant, question, tx.now, answer, reply)
        .value(tx.db())
        .await?
    {
        Some(Some(asker)) => inbox::poke(tx, &tenant.run(asker)).await,
        _ => Ok(()),
    }
}
