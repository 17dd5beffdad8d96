//! The nodes of a PostgreSQL database, and the runs and requests that each has claimed.
//!
//! A node is alive while it has a row. Another deletes that once its lease has run out by the
//! database's clock, which frees its claims. SQLite needs none of this: the data folder's lock
//! keeps nodes apart, and every claim is [`NodeId::NONE`].

use std::time::Duration;

use super::Store;
use super::db::{Connection, Dialect};
use super::sql::{across_tenants, run_sql, sql};
use crate::{Name, Result, Scope, TenantId, Time};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct NodeId(pub i64);

impl NodeId {
    pub const NONE: Self = Self(0);

    pub fn random() -> Self {
        Self(rand::random_range(1..=i64::MAX))
    }
}

macro_rules! database_micros {
    () => {
        "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)"
    };
}

/// `$2` and its descendants.
macro_rules! in_family {
    () => {
        "run IN (SELECT $2 UNION ALL SELECT run FROM runs WHERE tenant = $1 AND root = $2)"
    };
}

pub(super) use in_family;

/// A node's own connection, which nothing else can keep busy.
pub struct Member {
    connection: Connection,
    node: NodeId,
    place: i64,
}

impl Member {
    pub async fn replace_earlier(&self) -> Result<()> {
        across_tenants!("DELETE FROM nodes WHERE place = $1", self.place)
            .on(&self.connection)
            .await
            .map(drop)
    }

    /// Gives the other nodes.
    pub async fn renew(&self, lease: Duration, removes_expired: bool) -> Result<Vec<NodeId>> {
        let renew = concat!(
            "INSERT INTO nodes VALUES ($1, $2, ",
            database_micros!(),
            " + $3) ON CONFLICT (node) DO UPDATE SET lease_until = EXCLUDED.lease_until"
        );
        let db = &self.connection;
        across_tenants!(renew, self.node, self.place, lease.as_micros() as i64)
            .on(db)
            .await?;
        if removes_expired {
            across_tenants!(concat!(
                "DELETE FROM nodes WHERE lease_until < ",
                database_micros!()
            ))
            .on(db)
            .await?;
        }
        across_tenants!("SELECT node FROM nodes WHERE node <> $1", self.node)
            .column(db)
            .await
    }

    pub async fn tell(&self, payloads: &[String]) -> Result<()> {
        for payload in payloads {
            across_tenants!("SELECT pg_notify('hibernal', $1)", payload)
                .on(&self.connection)
                .await?;
        }
        Ok(())
    }
}

impl Store {
    /// Whether other machines can reach the database.
    pub fn is_shared(&self) -> bool {
        self.pool.dialect() == Dialect::Postgres
    }

    pub async fn listen(
        &self,
        node: NodeId,
        place: i64,
        heard: impl Fn(&str) + Send + 'static,
    ) -> Result<Member> {
        let connection = self.pool.connect_listening(Some(Box::new(heard))).await?;
        connection.script("LISTEN hibernal").await?;
        Ok(Member {
            connection,
            node,
            place,
        })
    }

    pub async fn leave(&self, node: NodeId) -> Result<()> {
        across_tenants!("DELETE FROM nodes WHERE node = $1", node)
            .on(&self.pool)
            .await
            .map(drop)
    }

    /// Each tenant of the scope that may have a wake-up, with a time before which it has none.
    pub async fn first_wakes(&self, scope: &Scope) -> Result<Vec<(TenantId, Time)>> {
        if let Scope::Run(run) = scope {
            return Ok(vec![(run.tenant, Time(0))]);
        }
        let sql = "SELECT tenant, (SELECT MIN(wake_at) FROM runs r WHERE r.tenant = t.tenant AND wake_at IS NOT NULL) FROM tenants t";
        let firsts: Vec<(TenantId, Option<Time>)> = across_tenants!(sql).all(&self.pool).await?;
        Ok(firsts
            .into_iter()
            .filter_map(|(tenant, first)| Some((tenant, first?)))
            .collect())
    }

    /// In order: those up to `near` that the node has claimed, and then anyone's.
    pub async fn next_wakes(
        &self,
        tenant: TenantId,
        scope: &Scope,
        node: NodeId,
        near: Time,
        limit: usize,
    ) -> Result<Vec<(Time, Name)>> {
        let query = match scope {
            Scope::All => sql!(
                "SELECT wake_at, run FROM runs WHERE tenant = $1 AND wake_at IS NOT NULL AND (node = $2 OR $2 = 0 OR wake_at > $3)
                 ORDER BY wake_at LIMIT $4",
                tenant, node, near, limit as i64
            ),
            // The sum keeps the planner off the index of all the tenant's wake-ups.
            Scope::Run(run) => run_sql!(
                concat!("SELECT wake_at, run FROM runs WHERE tenant = $1 AND ", in_family!(),
                        " AND wake_at + 0 IS NOT NULL AND (node = $3 OR $3 = 0) ORDER BY wake_at + 0 LIMIT $4"),
                run, node, limit as i64
            ),
        };
        query.all(&self.pool).await
    }

    /// Claims runs that are due by `near`, and that no live node has.
    pub async fn claim_wakes(
        &self,
        tenant: TenantId,
        scope: &Scope,
        node: NodeId,
        near: Time,
        limit: usize,
    ) -> Result<Vec<(Time, Name)>> {
        macro_rules! claim {
            ($among:expr) => {
                concat!(
                    "UPDATE runs SET node = $3 WHERE tenant = $1 AND run = ANY (ARRAY(
                         SELECT run FROM runs WHERE tenant = $1 AND wake_at <= $4 AND node <> $3 AND node NOT IN (SELECT node FROM nodes) ",
                    $among, " ORDER BY wake_at LIMIT $5 FOR UPDATE SKIP LOCKED)) RETURNING wake_at, run"
                )
            };
        }
        let (sql, family) = match scope {
            _ if node == NodeId::NONE || limit == 0 => return Ok(Vec::new()),
            Scope::All => (claim!(""), None),
            Scope::Run(run) => (claim!(concat!("AND ", in_family!())), Some(&run.id)),
        };
        sql!(sql, tenant, family, node, near, limit as i64)
            .all(&self.pool)
            .await
    }

    /// Claims the requests that dead nodes left unanswered. Says whether there were any.
    pub async fn adopt_requests(&self, scope: &Scope, node: NodeId) -> Result<bool> {
        let adopt = match scope {
            _ if node == NodeId::NONE => return Ok(false),
            Scope::All => across_tenants!(
                "UPDATE outbox SET node = $1 WHERE (tenant, run, topic) IN (SELECT tenant, run, topic FROM outbox
                     WHERE node <> $1 AND node NOT IN (SELECT node FROM nodes) FOR UPDATE SKIP LOCKED)",
                node
            ),
            Scope::Run(run) => run_sql!(
                concat!("UPDATE outbox SET node = $3 WHERE tenant = $1 AND node <> $3 AND node NOT IN (SELECT node FROM nodes) AND ", in_family!()),
                run, node
            ),
        };
        Ok(adopt.on(&self.pool).await? > 0)
    }
}
