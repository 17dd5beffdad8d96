//! One store for SQLite and PostgreSQL.
//!
//! Reads use the pool. Every change is a [`Write`], and goes through one writer that
//! commits whatever has queued up together.

mod backlog;
mod checkpoint;
mod command;
mod commit;
mod control;
mod db;
mod ending;
mod events;
mod files;
mod inbox;
mod journal;
mod links;
mod migrate;
mod nodes;
mod outbox;
mod publish;
mod questions;
mod repeats;
mod retention;
mod runs;
mod schedules;
mod search;
mod sql;
mod start;
mod tenants;
#[cfg(test)]
mod tests;
mod transfer;
mod variables;
mod workflows;
mod writer;

use std::path::Path;
use std::sync::Arc;

pub use self::backlog::Backlog;
pub use self::command::Command;
pub use self::commit::{Commit, Next, Parked, Seen};
pub use self::control::{Act, Hold};
use self::db::Pool;
pub use self::events::Listener;
pub use self::inbox::{Arrival, Delivery, SendSignal};
pub use self::links::UseLink;
pub use self::migrate::SCHEMA;
pub use self::nodes::{Member, NodeId};
pub use self::outbox::{Outcome, Outgoing, Settle};
pub use self::publish::Publish;
pub use self::repeats::{Once, Repeatable};
pub use self::runs::Due;
pub use self::schedules::{DueSchedule, Fire, NoteScheduleError, StartRecord};
pub use self::start::{NewRun, Parent};
pub use self::tenants::{SetSecret, SetZone};
pub use self::transfer::Filling;
pub use self::variables::{DeleteVariable, Expect, SetVariable};
pub use self::workflows::{AddProgram, Digest, PointWorkflow, SetState, StoredWorkflow};
pub use self::writer::Write;
use self::writer::{Tx, Writer};
use crate::hub::Hub;
use crate::{Clock, Code, Error, Result};

#[derive(Clone)]
pub struct Store {
    pool: Pool,
    /// This process.
    node: NodeId,
    writer: Writer,
}

impl Store {
    /// Brings the schema up to date, or refuses one from a newer release untouched.
    pub async fn open(
        url: Option<&str>,
        sqlite_file: &Path,
        clock: Arc<dyn Clock>,
        hub: Arc<Hub>,
    ) -> Result<Self> {
        let pool = Pool::new(url, sqlite_file)?;
        let connection = pool.connect().await?;
        migrate::migrate(pool.dialect(), &connection).await?;
        let node = hub.node;
        let writer = Writer::start(pool.clone(), connection, clock, hub)?;
        Ok(Self { pool, node, writer })
    }

    /// Returns once the change is on disk.
    pub async fn write<W: Write>(&self, write: W) -> Result<W::Output> {
        let submitted = self.writer.submit(write);
        #[cfg(test)]
        let submitted = crate::node::seam::write(submitted);
        submitted.await
    }

    pub async fn close(&self) {
        self.pool.close();
        self.writer.close().await;
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Code::DamagedData.error(format!("a stored value cannot be read: {cause}"))
}

/// Sets apart a refusal, after which the transaction can go on, from the database's own failure.
fn refusable<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.code.is_fault() => Err(error),
        outcome => Ok(outcome),
    }
}
