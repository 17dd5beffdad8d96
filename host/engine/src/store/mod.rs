//! One store for SQLite and PostgreSQL.
//!
//! Reads use the pool. Every change is a [`Write`], and goes through one writer that
//! commits whatever has queued up together. Values arrive here already sealed.

mod commit;
mod dialect;
mod inbox;
mod journal;
mod migrate;
mod outbox;
mod programs;
mod runs;
mod tenants;
#[cfg(test)]
mod tests;
mod writer;

use std::path::Path;

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AnyPool, Row};

pub use self::commit::{Commit, Next, Parked};
use self::dialect::Dialect;
pub use self::inbox::{Arrival, SendSignal};
pub use self::outbox::{Answer, Outgoing};
pub use self::programs::{AddProgram, Digest, PointWorkflow};
pub use self::runs::{Due, InsertRun};
pub use self::tenants::SetZone;
use self::writer::{Write, Writer};
use crate::{Code, Error, Result, RunKey, Time};

#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    writer: Writer,
}

impl Store {
    /// Brings the schema up to date, or refuses one from a newer release untouched.
    pub async fn open(url: Option<&str>, sqlite_file: &Path) -> Result<Self> {
        let (dialect, pool) = Dialect::connect(url, sqlite_file).await?;
        migrate::migrate(dialect, &pool).await?;
        let writer = Writer::start(dialect, pool.clone());
        Ok(Self { pool, writer })
    }

    /// Returns once the change is on disk.
    pub async fn write<W: Write>(&self, write: W) -> Result<W::Output> {
        self.writer.submit(write).await
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

type Statement<'a> = Query<'a, Any, AnyArguments>;

/// A statement whose `$1` and `$2` are a run's tenant and id.
fn of_run<'a>(sql: &'static str, run: &RunKey) -> Statement<'a> {
    sqlx::query(sql).bind(run.tenant.0).bind(run.id.as_str())
}

fn time(row: &AnyRow, column: &str) -> sqlx::Result<Option<Time>> {
    Ok(row.try_get::<Option<i64>, _>(column)?.map(Time))
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Code::DamagedData.error(format!("a stored value cannot be read: {cause}"))
}
