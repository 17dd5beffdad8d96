//! Seals every stored value again, with the present key. A value that changes meanwhile is left as it then is.

use super::sql::{across_tenants, sql};
use super::{Store, Tx, Write};
use crate::keys::{HEAD_BYTES, KeyId, Keys, Sealed};
use crate::{Code, Name, Result, TenantId};

const BATCH: i64 = 32;

/// A column of sealed values. Its row is found by an owner, a topic and a number, any of which may be a constant.
struct Column {
    table: &'static str,
    sealed: &'static str,
    owner: &'static str,
    topic: &'static str,
    number: &'static str,
    what: for<'a> fn(&'a str, i64) -> Sealed<'a>,
}

const OF_RUN: Column = Column {
    table: "runs",
    sealed: "bytes",
    owner: "run",
    topic: "''",
    number: "CAST(0 AS BIGINT)",
    what: |_, _| Sealed::Snapshot,
};

static COLUMNS: [Column; 7] = [
    Column {
        sealed: "snapshot",
        ..OF_RUN
    },
    Column {
        table: "pieces",
        number: "piece",
        what: |_, id| Sealed::Piece(id.cast_unsigned()),
        ..OF_RUN
    },
    Column {
        table: "inbox",
        topic: "topic",
        number: "message",
        what: |topic, _| Sealed::Message { topic },
        ..OF_RUN
    },
    Column {
        table: "outbox",
        topic: "topic",
        what: |topic, _| Sealed::Request { topic },
        ..OF_RUN
    },
    Column {
        table: "links",
        sealed: "kind",
        topic: "topic",
        what: |topic, _| Sealed::Link { topic },
        ..OF_RUN
    },
    Column {
        table: "secrets",
        owner: "name",
        what: |_, _| Sealed::Secret,
        ..OF_RUN
    },
    Column {
        table: "questions",
        sealed: "reply",
        owner: "question",
        what: |_, _| Sealed::Reply,
        ..OF_RUN
    },
];

#[derive(Debug, Default)]
pub struct Resealed {
    pub values: usize,
    /// Those that did not open, and were left.
    pub damaged: usize,
}

/// Its owner, topic, number and bytes.
type Value = (Name, String, i64, Vec<u8>);

impl Store {
    pub(crate) async fn reseal(&self, keys: &Keys) -> Result<Resealed> {
        let mut done = Resealed::default();
        for tenant in across_tenants!("SELECT tenant FROM tenants")
            .column(&self.pool)
            .await?
        {
            for column in &COLUMNS {
                // Those of `from` that did not open are passed over, by their count.
                let (mut from, mut skipped) = (String::new(), 0);
                loop {
                    let stale = self
                        .stale(tenant, column, keys.ring().present_id(), &from, skipped)
                        .await?;
                    if stale.is_empty() {
                        break;
                    }
                    let mut values = Vec::new();
                    for (id, topic, number, sealed) in stale {
                        if id.as_str() != from {
                            (from, skipped) = (id.to_string(), 0);
                        }
                        let (owner, what) = (tenant.run(id), (column.what)(&topic, number));
                        match keys.open(&owner, what, &sealed) {
                            Ok(plain) => {
                                let again = keys.seal(&owner, what, &plain);
                                values.push((
                                    (owner.id, topic, number, again),
                                    sealed[..HEAD_BYTES].to_vec(),
                                ));
                            }
                            Err(error) if error.code == Code::DamagedData => {
                                (skipped, done.damaged) = (skipped + 1, done.damaged + 1)
                            }
                            Err(error) => return Err(error),
                        }
                    }
                    done.values += values.len();
                    self.write(Replace {
                        tenant,
                        column,
                        values,
                    })
                    .await?;
                }
            }
        }
        Ok(done)
    }

    async fn stale(
        &self,
        tenant: TenantId,
        column: &Column,
        present: KeyId,
        from: &str,
        skipped: i64,
    ) -> Result<Vec<Value>> {
        let Column {
            table,
            sealed,
            owner,
            topic,
            number,
            ..
        } = column;
        // Constants are left out of the order, so that an index gives it.
        let order = [owner, topic, number]
            .into_iter()
            .filter(|it| ![OF_RUN.topic, OF_RUN.number].contains(it));
        let sql = format!(
            "SELECT {owner}, {topic}, {number}, {sealed} FROM {table} WHERE tenant = $1 AND {owner} >= $2
             AND substr({sealed}, 1, {}) <> $3 ORDER BY {} LIMIT $4 OFFSET $5",
            present.len(),
            Vec::from_iter(order.copied()).join(", ")
        );
        sql!(sql, tenant, from, present[..], BATCH, skipped)
            .all(self.pool.slow())
            .await
    }
}

struct Replace {
    tenant: TenantId,
    column: &'static Column,
    /// Each with the head of the bytes that it replaces.
    values: Vec<(Value, Vec<u8>)>,
}

impl Write for Replace {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        let Column {
            table,
            sealed,
            owner,
            topic,
            number,
            ..
        } = self.column;
        let sql = format!(
            "UPDATE {table} SET {sealed} = $5 WHERE tenant = $1 AND {owner} = $2 AND {topic} = $3 AND {number} = $4
             AND substr({sealed}, 1, {HEAD_BYTES}) = $6"
        );
        for ((owner, topic, number, bytes), head) in &self.values {
            sql!(sql.clone(), self.tenant, owner, topic, number, bytes, head)
                .on(tx.db())
                .await?;
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.values.iter().map(|((.., bytes), _)| bytes.len()).sum()
    }
}

/// What the database stores of its keys.
pub struct SwapKeys {
    pub before: String,
    pub after: String,
}

impl Write for SwapKeys {
    type Output = ();

    fn tenant(&self) -> TenantId {
        TenantId::DEFAULT
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        let sql = "UPDATE settings SET value = $2 WHERE name = 'key' AND value = $1";
        match across_tenants!(sql, self.before, self.after)
            .on(tx.db())
            .await?
        {
            0 => Err(Code::Conflict.error("another rotation has just begun")),
            _ => Ok(()),
        }
    }
}
