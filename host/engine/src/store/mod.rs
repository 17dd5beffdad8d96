//! One store for SQLite and PostgreSQL.
//!
//! Reads use the pool. Every change is a [`Write`], and goes through the writer, which
//! commits whatever has queued up together.

mod ahead;
mod audit;
mod backlog;
mod checkpoint;
mod command;
mod commit;
mod committer;
mod control;
mod db;
mod ending;
mod events;
mod files;
mod filter;
mod inbox;
mod input;
mod job;
mod journal;
mod links;
mod migrate;
mod nodes;
mod outbox;
mod pending;
mod publish;
mod questions;
mod repeats;
mod reseal;
mod retention;
mod runs;
mod schedules;
mod search;
mod sql;
mod standing;
mod start;
mod tallies;
mod tenants;
#[cfg(test)]
mod tests;
mod tokens;
mod transfer;
mod usage;
mod variables;
mod workflows;
mod write;
mod writer;

use std::path::Path;
use std::sync::Arc;

pub use self::audit::Audited;
pub use self::backlog::Backlog;
pub use self::command::Command;
pub use self::commit::{Commit, Next, Parked, Seen};
pub use self::control::{Act, Hold};
pub use self::db::{Mark, ahead_of_disk};
use self::db::{Pool, Syncs};
pub use self::events::Listener;
pub use self::inbox::{Arrival, Delivery, Message, SendSignal};
pub use self::journal::Warn;
pub use self::links::{StoredLink, UseLink};
pub use self::migrate::SCHEMA;
pub use self::nodes::{Member, NodeId};
pub use self::outbox::{Outcome, Outgoing, Settle};
pub use self::pending::Asked;
pub use self::publish::Publish;
pub use self::repeats::{Once, Repeatable};
pub use self::reseal::{Resealed, SwapKeys};
pub use self::runs::Due;
pub use self::schedules::{DueSchedule, Fire, NoteScheduleError, StartRecord};
pub use self::start::{NewRun, Parent};
pub use self::tenants::{AddTenant, SetSecret, SetZone};
pub(crate) use self::tokens::{AddToken, RevokeToken};
pub use self::transfer::Filling;
pub use self::usage::SetQuotas;
pub use self::variables::{DeleteVariable, Expect, SetVariable};
pub use self::workflows::{AddProgram, Digest, PointWorkflow, SetGrants, SetState, StoredWorkflow};
use self::write::Tx;
pub use self::write::Write;
use self::writer::Writer;
use crate::hub::Hub;
use crate::quotas::Meters;
use crate::{Clock, Code, Error, Result};

#[derive(Clone)]
pub struct Store {
    pool: Pool,
    /// This process.
    node: NodeId,
    writer: Writer,
    meters: Arc<Meters>,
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
        let connection = pool.connect_writer().await?;
        migrate::migrate(pool.dialect(), &connection).await?;
        let (node, meters) = (hub.node, Arc::<Meters>::default());
        let writer = Writer::start(pool.clone(), connection, clock, hub, meters.clone()).await?;
        Ok(Self {
            pool,
            node,
            writer,
            meters,
        })
    }

    /// Returns once the change is on disk, unless it asks to be answered early.
    pub async fn write<W: Write>(&self, write: W) -> Result<W::Output> {
        self.meters.of(write.tenant()).count_write(write.bytes());
        let submitted = self.writer.submit(write);
        #[cfg(test)]
        let submitted = crate::node::seam::write(submitted);
        submitted.await
    }

    pub fn syncs(&self) -> &Syncs {
        self.pool.syncs()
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
