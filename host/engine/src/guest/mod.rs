//! The host that guests see: `hibernal:workflow` and WASI 0.2.
//!
//! All that it remembers is plain data, saved with the guest. It reads the run's own
//! stored input, messages and files, and changes nothing: what a slice does is
//! collected as [`Effects`], to be committed with the snapshot.

mod condition;
mod journal;
mod resources;
mod scratch;
mod stored;
mod wasi;
mod workflow;

use std::sync::Arc;

use chrono_tz::Tz;
use hibernal_snapshot::Linker;
use serde::{Deserialize, Serialize};

pub use self::condition::{Wait, signal_topic};
use self::journal::Journal;
use self::resources::{Resource, Resources};
use self::scratch::{Changes, Scratch};
pub use self::stored::Stored;
use self::wasi::clocks::Monotonic;
pub use self::wasi::http;
pub use self::workflow::StepFailure;
use crate::{Clock, Code, Json, Kind, Name, NodeConfig, Result, Stream, Time, limits};

/// Of [`State`] and all in it. Enums there may gain cases at their end without a new number.
const STATE_FORMAT: u8 = 1;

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

#[derive(Default, Serialize, Deserialize)]
struct State {
    resources: Resources,
    monotonic: Monotonic,
    stdin_position: usize,
    /// Set while parked in a checkpoint.
    in_checkpoint: bool,
    scratch: Scratch,
}

/// What a slice knows of its run.
pub struct Context {
    pub stored: Stored,
    pub workflow: Name,
    pub kind: Kind,
    /// The run's committed version, which tells this slice from earlier ones.
    pub version: i64,
    pub handovers: i64,
    pub started_at: Time,
    pub zone: Tz,
    pub clock: Arc<dyn Clock>,
    pub config: Arc<NodeConfig>,
}

#[derive(Default)]
pub struct Effects {
    pub journal: Journal,
    /// Signals, by topic and number.
    pub taken: Vec<(String, i64)>,
    /// Encoded requests, by the topic of their outcome.
    pub requests: Vec<(String, Vec<u8>)>,
    pub abandoned: Vec<String>,
    pub deadline: Option<Time>,
    pub wait: Wait,
    pub held_bytes: usize,
    pub exchanges: usize,
}

/// A host function's error that ends the call on purpose.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("the program exited")]
    Exit(u8),
    #[error("the step handed over")]
    Handover(Json),
}

impl Host {
    pub fn new(context: Context) -> Self {
        Self::with(context, State::default())
    }

    pub fn restore(context: Context, saved: &[u8]) -> Result<Self> {
        let Some((&STATE_FORMAT, state)) = saved.split_first() else {
            return Err(Code::NewerData.error("the run was saved by a newer release"));
        };
        let state = postcard::from_bytes(state).map_err(|cause| Code::DamagedData.error(cause))?;
        Ok(Self::with(context, state))
    }

    fn with(context: Context, state: State) -> Self {
        Self {
            state,
            context,
            effects: Effects::default(),
            input: None,
        }
    }

    /// Gives the state, and the changes to the stored pieces of scratch files.
    pub fn save(&mut self) -> (Vec<u8>, Changes) {
        let files = self.state.scratch.save();
        (
            postcard::to_extend(&self.state, vec![STATE_FORMAT]).expect("plain data"),
            files,
        )
    }

    pub fn begin_slice(&mut self, context: Context) {
        self.context = context;
    }

    pub fn take_wait(&mut self) -> Wait {
        std::mem::take(&mut self.effects.wait)
    }

    pub fn end_slice(&mut self) -> Effects {
        self.input = None;
        self.context.stored.forget();
        std::mem::take(&mut self.effects)
    }

    pub fn resident_bytes(&self) -> usize {
        self.state.scratch.resident_bytes()
    }

    pub fn input_json(&mut self) -> anyhow::Result<String> {
        Ok(self.input()?.unwrap_or("null").to_owned())
    }

    fn input(&mut self) -> Result<Option<&str>> {
        if self.input.is_none() {
            self.input = Some(self.context.stored.input()?);
        }
        Ok(self.input.as_ref().and_then(Option::as_deref))
    }

    fn now(&self) -> Time {
        self.context.clock.now()
    }

    fn print(&mut self, stream: Stream, bytes: &[u8]) -> anyhow::Result<()> {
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
                Resource::Condition(condition) => {
                    self.effects.abandoned.extend(condition.response_topic())
                }
                Resource::OutgoingBody(body) => self.body_dropped(&body)?,
                _ => {}
            }
        }
        Ok(())
    }
}
