//! Idempotency keys. A write and the memory of it are one transaction, so it happens exactly once.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sql::sql;
use super::{Tx, Write, damaged};
use crate::{Code, Json, Label, Name, Result, TenantId};

/// What tells one request from another.
pub struct Repeatable {
    key: Label,
    hash: [u8; 32],
    fingerprint: [u8; 32],
}

impl Repeatable {
    /// A key counts within its `scope`, and may come again only with the same `request`.
    pub fn new(scope: &[&str], key: Option<&Label>, request: &impl Serialize) -> Option<Self> {
        let hash = |json: Json| blake3::hash(json.as_str().as_bytes()).into();
        key.map(|key| Self {
            key: key.clone(),
            hash: hash(Json::of(&(scope, key))),
            fingerprint: hash(Json::of(request)),
        })
    }
}

pub struct Once<W>(pub TenantId, pub Option<Repeatable>, pub W);

impl<W: Write<Output: Serialize + DeserializeOwned>> Write for Once<W> {
    /// And whether that is the first time's output, given again.
    type Output = (W::Output, bool);

    fn tenant(&self) -> TenantId {
        self.0
    }

    /// Of two with one key that go side by side, the database rejects the second, which is then applied again.
    fn only_run(&self) -> Option<&Name> {
        self.2.only_run()
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Self::Output> {
        let Self(tenant, repeatable, write) = self;
        let Some(Repeatable {
            key,
            hash,
            fingerprint,
        }) = repeatable
        else {
            return Ok((write.apply(tx).await?, false));
        };
        let sql = "SELECT fingerprint, answer FROM repeats WHERE tenant = $1 AND hash = $2";
        match sql!(sql, tenant, hash)
            .one::<([u8; 32], String)>(tx.db())
            .await?
        {
            Some((first, answer)) if first == *fingerprint => {
                Ok((serde_json::from_str(&answer).map_err(damaged)?, true))
            }
            Some(_) => Err(Code::KeyReused.error(format!(
                "the key {:?} has been used for a different request",
                key.as_str()
            ))),
            None => {
                let output = write.apply(tx).await?;
                let answer = Json::of(&output);
                sql!(
                    "INSERT INTO repeats VALUES ($1, $2, $3, $4, $5)",
                    tenant,
                    hash,
                    fingerprint,
                    tx.now,
                    answer
                )
                .on(tx.db())
                .await?;
                Ok((output, false))
            }
        }
    }

    fn bytes(&self) -> usize {
        self.2.bytes()
    }
}
