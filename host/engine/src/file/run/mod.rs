//! The interpreter. It stands on the same [`Host`] as a component, so each wait is written once.
//!
//! Its state is a tree with a frame for each step that is under way. A slice walks the tree,
//! takes every branch as far as it can go, and parks on all that they then wait for. Finished
//! steps leave nothing in the tree, and large values lie outside it, in `values`.

mod actions;
mod each;
mod links;
mod names;
mod requests;
mod steps;
mod stop;
mod values;
mod waits;

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use self::names::Local;
pub use self::requests::http_url;
use self::steps::Place;
use self::stop::{Flow, Stop};
use self::values::{Cell, Scope, Values};
pub use self::waits::pause_length;
use super::WorkflowFile;
use crate::guest::{Context, Host, Wait};
use crate::keys::Sealed;
use crate::store::{Next, Parked};
use crate::template::Value;
use crate::{Json, Result, limits, versioned};

/// Past any of these a run commits and goes on, so that it keeps within the limits of a slice.
const STEPS_PER_SLICE: usize = limits::REQUESTS_PER_SLICE * 9 / 10;
const BYTES_PER_SLICE: usize = 8 << 20;
const TIME_PER_SLICE: Duration = Duration::from_millis(100);

pub struct Instance {
    pub host: Host,
    state: State,
    values: Values,
}

/// A stored format, with all that is in it.
#[derive(Default, Serialize, Deserialize)]
struct State {
    place: Place,
    is_cancelled: bool,
    scope: Scope,
    shared: Shared,
}

/// What every branch sees alike.
#[derive(Default, Serialize, Deserialize)]
struct Shared {
    variables: Scope,
    /// A copy of a large input, from which one field can be read alone.
    input: Option<Cell>,
    /// Whether the last slice ran out of steps.
    was_cut_short: bool,
    #[serde(skip)]
    small_input: Option<Value>,
}

struct Slice<'a> {
    file: &'a WorkflowFile,
    host: &'a mut Host,
    values: &'a mut Values,
    shared: &'a mut Shared,
    /// These three are of the branch that is being walked, outermost first.
    scopes: Vec<Scope>,
    locals: Vec<(&'a str, Local)>,
    lanes: Vec<usize>,
    /// The conditions that the step which is beginning has made.
    made: Vec<u32>,
    /// Those that branches have stopped at.
    open: Vec<u32>,
    /// While a request's headers are worked out, a secret is a reference that is filled in as it leaves.
    hides_secrets: bool,
    began: Instant,
    steps: usize,
    is_cut_short: bool,
}

impl Instance {
    pub fn new(context: Context, snapshot: Option<Vec<u8>>) -> Result<Self> {
        let stored = context.stored.clone();
        let (host, state, next_piece) = match snapshot {
            None => (Host::new(context)?, State::default(), 0),
            Some(sealed) => {
                let (host, state, next_piece): (serde_bytes::ByteBuf, _, _) =
                    versioned::decode(&stored.open(Sealed::Snapshot, &sealed)?)?;
                (Host::restore(context, &host)?, state, next_piece)
            }
        };
        Ok(Self {
            host,
            state,
            values: Values::new(stored, next_piece),
        })
    }

    pub fn resident_bytes(&self) -> usize {
        self.values.resident_bytes()
    }

    /// None if it has parked. An error is the host's fault, and not the run's.
    pub fn run(&mut self, file: &WorkflowFile) -> Result<Option<Next>> {
        let (
            State {
                place,
                is_cancelled,
                scope,
                shared,
            },
            since,
        ) = (&mut self.state, self.host.now());
        let mut slice = Slice {
            file,
            host: &mut self.host,
            values: &mut self.values,
            shared,
            scopes: Vec::new(),
            locals: Vec::new(),
            lanes: Vec::new(),
            made: Vec::new(),
            open: Vec::new(),
            hides_secrets: false,
            began: Instant::now(),
            steps: 0,
            is_cut_short: false,
        };
        let ended = slice.within(scope, |slice| slice.top(place, is_cancelled));
        Ok(Some(match ended {
            Ok(result) | Err(Stop::Returned(result)) => Next::succeeded(Some(result)),
            Err(Stop::Failed(problem)) => Next::failed(problem.into_failure()),
            Err(Stop::Cancelled) => Next::succeeded(None),
            Err(Stop::Handover(input)) => crate::node::handover(slice.host, input)?,
            Err(Stop::Fault(error)) => return Err(error),
            Err(Stop::Parked) => {
                slice.shared.was_cut_short = slice.is_cut_short;
                match slice.is_cut_short {
                    true => slice.host.set_wait(Wait::checkpoint(since)),
                    false => slice
                        .host
                        .park_since(&slice.open, since)
                        .map_err(stop::fault)?,
                }
                return Ok(None);
            }
        }))
    }

    pub fn save(&mut self) -> Parked {
        let (host, _) = self.host.save();
        let root = (
            serde_bytes::Bytes::new(&host),
            &self.state,
            self.values.next_piece(),
        );
        let (added, removed) = self.values.take_changes();
        Parked {
            snapshot: self
                .host
                .context
                .stored
                .seal(Sealed::Snapshot, &versioned::encode(&root)),
            wait: self.host.take_wait(),
            added,
            removed,
        }
    }
}

impl Slice<'_> {
    fn top(&mut self, place: &mut Place, is_cancelled: &mut bool) -> Flow<Json> {
        let root = &self.file.root;
        if !*is_cancelled {
            match self.block(root.block("steps"), place) {
                Err(Stop::Cancelled) => (*place, *is_cancelled) = (Place::default(), true),
                ended => return ended.and_then(|()| self.json(root.get("result"))),
            }
            // Every branch has been dropped, with its conditions.
            self.open.clear();
        }
        self.block(root.block("on_cancel"), place)?;
        Err(Stop::Cancelled)
    }

    /// Parks the branch, to go on at once, if this slice has done enough.
    fn take_turn(&mut self) -> Flow<()> {
        self.is_cut_short |= self.steps >= STEPS_PER_SLICE
            || self.values.unsaved_bytes() + self.host.held_bytes() > BYTES_PER_SLICE
            || (self.steps > 0 && self.began.elapsed() > TIME_PER_SLICE);
        self.steps += 1;
        if self.is_cut_short {
            Err(Stop::Parked)
        } else {
            Ok(())
        }
    }

    /// Does `work` with step outputs going to this scope.
    fn within<T>(&mut self, scope: &mut Scope, work: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(std::mem::take(scope));
        let done = work(self);
        *scope = self.scopes.pop().expect("it was pushed");
        done
    }
}
