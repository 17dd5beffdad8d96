//! The host that guests see: `hibernal:workflow` and WASI 0.2.
//!
//! All that it remembers is plain data, saved with the guest. It reads from the database,
//! and changes nothing there: what a slice does is collected as [`Effects`], to be
//! committed with the snapshot.

mod condition;
mod granted;
mod journal;
mod outbound;
mod resources;
mod scratch;
mod stored;
mod wasi;
pub mod workflow;

use std::collections::HashSet;
use std::sync::Arc;

use chrono_tz::Tz;
use hibernal_snapshot::Linker;
use serde::{Deserialize, Serialize};

use self::condition::Cursors;
pub use self::condition::{Condition, Wait, What, signal_topic};
use self::journal::Journal;
pub use self::outbound::{Mail, Outbound};
use self::resources::{Resource, Resources};
use self::scratch::{Changes, Scratch};
pub use self::stored::Stored;
use self::wasi::clocks::Monotonic;
pub use self::wasi::http;
use self::workflow::Rounds;
pub use self::workflow::StepFailure;
use crate::secrets::Mask;
use crate::store::{Command, Due};
use crate::{
    Clock, Grants, Json, Kind, Label, Name, NodeConfig, Result, Stream, Time, limits, versioned,
};

pub fn linker() -> Linker<Host> {
    let mut linker = Linker::default();
    wasi::link(&mut linker);
    workflow::link(&mut linker);
    linker
}

pub struct Host {
    state: State,
    pub context: Context,
    effects: Effects,
    /// Loaded at first need.
    input: Option<Option<String>>,
}

/// A stored format, with all that is in it.
#[derive(Default, Serialize, Deserialize)]
struct State {
    resources: Resources,
    monotonic: Monotonic,
    stdin_position: usize,
    /// Set while parked in a checkpoint, or on the answer to a call that commits.
    in_checkpoint: bool,
    asking: Option<u32>,
    /// The last `hibernal runs wake` that has been carried out.
    woken_at: Option<Time>,
    scratch: Scratch,
    mask: Mask,
    carried: Carried,
}

/// What belongs to the run and not to its instance, and so outlives a handover.
#[derive(Default, Serialize, Deserialize)]
struct Carried {
    cursors: Cursors,
    links: Rounds,
    /// The version from which a wait first returned `cancelled`.
    cancel_seen_in: Option<i64>,
    /// No fewer than are live.
    children: i64,
}

/// What a slice knows of its run.
pub struct Context {
    pub stored: Stored,
    /// Its `version` tells this slice from earlier ones.
    pub run: Arc<Due>,
    pub kind: Kind,
    pub clock: Arc<dyn Clock>,
    pub config: Arc<NodeConfig>,
    pub public_url: Arc<str>,
}

#[derive(Default)]
pub struct Effects {
    pub journal: Journal,
    /// Messages, by topic and number.
    pub taken: Vec<(String, i64)>,
    pub commands: Vec<Command>,
    /// Each an encoded [`Outbound`], by its topic.
    pub requests: Vec<(String, Vec<u8>)>,
    pub abandoned: Vec<String>,
    pub deadline: Option<Time>,
    wait: Wait,
    /// The workflow's, read at first need.
    grants: Option<Grants>,
    held_bytes: usize,
    exchanges: usize,
    wake_noted: bool,
    /// What its commands will do, which the database does not show yet.
    children: HashSet<Name>,
    filled_latches: HashSet<Name>,
    tracked: HashSet<Label>,
    labels: Option<HashSet<Name>>,
    /// Workflows that were found able to start.
    startable: HashSet<Name>,
}

impl Effects {
    /// For a slice that did not complete. The run is back at its last snapshot, and only
    /// what it printed stays, to show why.
    pub fn only_journal(self) -> Self {
        Self {
            journal: self.journal,
            ..Self::default()
        }
    }
}

/// A host function's error that ends the call on purpose.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("the program exited")]
    Exit(u8),
    #[error("the step handed over")]
    Handover(Json),
    #[error("the run was cancelled in a wait that cannot say so")]
    Halt,
}

impl Host {
    pub fn new(context: Context) -> Result<Self> {
        let carried = context
            .run
            .carried
            .as_deref()
            .map(versioned::decode)
            .transpose()?;
        let state = State {
            woken_at: context.run.woken_at,
            carried: carried.unwrap_or_default(),
            ..State::default()
        };
        Ok(Self::with(context, state))
    }

    pub fn restore(context: Context, saved: &[u8]) -> Result<Self> {
        Ok(Self::with(context, versioned::decode(saved)?))
    }

    fn with(context: Context, state: State) -> Self {
        let input = context.run.input.clone().map(Some);
        let mut host = Self {
            state,
            context,
            effects: Effects::default(),
            input,
        };
        host.apply_wake();
        host
    }

    /// Gives the state, and the changes to the stored pieces of scratch files.
    pub fn save(&mut self) -> (Vec<u8>, Changes) {
        let files = self.state.scratch.save();
        (versioned::encode(&self.state), files)
    }

    /// For the instance that follows a handover.
    pub fn carried(&self) -> Vec<u8> {
        versioned::encode(&self.state.carried)
    }

    pub fn begin_slice(&mut self, context: Context) {
        self.context = context;
        self.apply_wake();
    }

    pub fn take_wait(&mut self) -> Wait {
        std::mem::take(&mut self.effects.wait)
    }

    pub fn set_wait(&mut self, wait: Wait) {
        self.effects.wait = wait;
    }

    pub fn held_bytes(&self) -> usize {
        self.effects.held_bytes
    }

    pub fn end_slice(&mut self) -> Effects {
        self.input = None;
        self.context.stored.forget();
        std::mem::take(&mut self.effects)
    }

    pub fn has_seen_cancel(&self) -> bool {
        self.state.carried.cancel_seen_in.is_some()
    }

    pub fn resident_bytes(&self) -> usize {
        self.state.scratch.resident_bytes()
    }

    pub fn input_json(&mut self) -> anyhow::Result<String> {
        Ok(self.input()?.unwrap_or("null").to_owned())
    }

    fn input(&mut self) -> Result<Option<&str>> {
        if self.input.is_none() {
            self.input = Some(self.context.stored.read(|store, run| store.input(run))?);
        }
        Ok(self.input.as_ref().and_then(Option::as_deref))
    }

    pub fn now(&self) -> Time {
        self.context.clock.now()
    }

    pub fn zone(&self) -> Result<Tz> {
        Ok(hibernal_when::zone(&self.context.run.zone)?)
    }

    pub fn print(&mut self, stream: Stream, bytes: &[u8]) -> anyhow::Result<()> {
        let now = self.now();
        Ok(self.effects.journal.write(stream, bytes, now)?)
    }

    /// Counts bytes that the host keeps for the guest. The size of a snapshot bounds them across slices.
    fn hold(&mut self, bytes: usize) -> Result<()> {
        self.effects.held_bytes += bytes;
        let what = "what the step handed the host between two waits";
        limits::check_bytes(self.effects.held_bytes, limits::HELD_BYTES_PER_SLICE, what)
    }
}

impl hibernal_snapshot::Host for Host {
    fn drop_resource(&mut self, resource: u32) -> anyhow::Result<()> {
        let mut released = vec![resource];
        while let Some(id) = released.pop() {
            let Some(resource) = self.state.resources.release(id)? else {
                continue;
            };
            released.extend(resource.holds());
            if let Some(node) = resource.open_node() {
                self.state.scratch.close(node);
            }
            match resource {
                Resource::Condition(condition) => self.condition_dropped(condition),
                Resource::OutgoingBody(body) => self.body_dropped(&body)?,
                _ => {}
            }
        }
        Ok(())
    }
}
