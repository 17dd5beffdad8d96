//! A change to the database, and the transaction that it is given.

use super::db::{Connection, Mark};
use super::tallies::Tally;
use super::{Due, NodeId, StoredWorkflow};
use crate::quotas::Meters;
use crate::{Change, Code, Manifest, Name, Result, RunKey, Status, TenantId, Time};

/// A change to the database.
///
/// It may be applied again after a rollback. If it refuses, it does so before it has
/// changed anything, since the rest of its batch goes on.
pub trait Write: Send + Sync + 'static {
    type Output: Send + 'static;

    /// No other node writes for this tenant meanwhile, so what the write reads stays true.
    fn tenant(&self) -> TenantId;

    fn apply(&self, tx: &mut Tx<'_>) -> impl Future<Output = Result<Self::Output>> + Send;

    /// The run, if that run's row lock is all that the write needs. Such writes go on side by side.
    fn only_run(&self) -> Option<&Name> {
        None
    }

    /// Whether it is answered once it is written, and so perhaps before it is on disk.
    fn is_answered_early(&self) -> bool {
        false
    }

    /// Roughly, where it can be large.
    fn bytes(&self) -> usize {
        0
    }
}

pub struct Tx<'a> {
    pub(super) connection: &'a Connection,
    pub(super) meters: &'a Meters,
    pub(super) noted: Noted,
    pub(super) holds_tenant: bool,
    pub(super) wants_tenant: bool,
    pub(super) mark: Mark,
    /// Read as each write begins, so that times are in the order of the writes.
    pub now: Time,
    /// This process.
    pub node: NodeId,
}

#[derive(Default)]
pub(super) struct Noted {
    pub(super) changes: Vec<Change>,
    pub(super) due_soon: Vec<RunKey>,
    /// Those whose rows need not be read.
    pub(super) known_due: Vec<(RunKey, Box<Due>)>,
    pub(super) tallies: Vec<(Tally, i64)>,
    /// The next start need not read it again. It is kept only across writes that keep to a run.
    pub(super) last_started: Option<(TenantId, StoredWorkflow, Box<Manifest>)>,
}

impl Noted {
    pub(super) fn append(&mut self, later: Self) {
        self.changes.extend(later.changes);
        self.due_soon.extend(later.due_soon);
        self.known_due.extend(later.known_due);
        self.tallies.extend(later.tallies);
    }
}

impl<'a> Tx<'a> {
    /// For a write that finds it needs more than its one run. It refuses, and is applied again with the tenant's lock.
    pub(super) fn hold_tenant(&mut self) -> Result<()> {
        self.wants_tenant = !self.holds_tenant;
        self.holds_tenant
            .then_some(())
            .ok_or_else(|| Code::Conflict.error("postponed"))
    }

    pub(super) fn is_due_soon(&mut self, run: &RunKey) {
        self.noted.due_soon.push(run.clone());
    }

    pub(super) fn is_due_soon_as(&mut self, run: &RunKey, row: Due) {
        self.noted.known_due.push((run.clone(), Box::new(row)));
    }

    pub(super) fn count(&mut self, tally: Tally, change: i64) {
        self.noted.tallies.push((tally, change));
    }

    pub(super) fn db(&self) -> &'a Connection {
        self.connection
    }

    /// Announced once the transaction has committed.
    pub(super) fn changed(&mut self, run: &RunKey, status: Option<Status>, due: bool) {
        if due {
            self.is_due_soon(run);
        }
        self.noted.changes.push(Change {
            run: run.clone(),
            status,
            due,
        });
    }
}
