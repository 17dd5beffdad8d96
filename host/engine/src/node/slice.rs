//! Runs a component or a file from its saved state to its next park or its end, on the calling thread.

use std::task::Poll;
use std::time::Duration;

use hibernal_snapshot::{Exceeded, Instance, Program, Snapshot, Trap};

use super::cost::{Cost, timed};
use crate::guest::{Context, Effects, Host, StepFailure, Stop};
use crate::keys::Sealed;
use crate::plugin::{Body, Export, Plugin};
use crate::store::{Next, Parked};
use crate::{Code, Error, Failure, Json, Result, Status, WorkflowFile, file, limits};

/// A run in memory.
pub enum Live {
    Component(Box<Instance<Host>>),
    File(Box<file::run::Instance>),
}

impl Live {
    pub fn resident_bytes(&self) -> usize {
        match self {
            Self::Component(instance) => {
                instance.resident_bytes() + instance.host().resident_bytes()
            }
            Self::File(instance) => instance.resident_bytes(),
        }
    }

    fn host(&mut self) -> &mut Host {
        match self {
            Self::Component(instance) => instance.host_mut(),
            Self::File(instance) => &mut instance.host,
        }
    }
}

const BRIEF: Duration = Duration::from_secs(1);

pub struct Sliced {
    pub next: Next,
    pub effects: Effects,
    /// It can go on only if it parked.
    pub instance: Option<Live>,
    pub cost: Cost,
}

impl Sliced {
    pub fn without_running(next: Next) -> Self {
        Self {
            next,
            effects: Effects::default(),
            instance: None,
            cost: Cost::default(),
        }
    }
}

/// An error is the run's failure, unless it is [`Code::Unavailable`].
pub fn run(
    plugin: &Plugin,
    context: Context,
    snapshot: Option<Vec<u8>>,
    warm: Option<Live>,
) -> Result<Sliced> {
    let mut cost = Cost::default();
    let mut instance = match (warm, &plugin.body) {
        (Some(mut instance), _) => {
            instance.host().begin_slice(context);
            instance
        }
        (None, Body::Component(program, _)) => {
            Live::Component(Box::new(timed(&mut cost.restore, || {
                instantiate(program, context, snapshot)
            })?))
        }
        (None, Body::File(_)) => Live::File(Box::new(timed(&mut cost.restore, || {
            file::run::Instance::new(context, snapshot)
        })?)),
    };
    let (next, completed) = match (&mut instance, &plugin.body) {
        (Live::Component(instance), Body::Component(_, export)) => {
            run_component(instance, export, &mut cost)?
        }
        (Live::File(instance), Body::File(file)) => (run_file(instance, file, &mut cost)?, true),
        _ => unreachable!("an instance is of its run's version"),
    };
    let mut next = after_policy(next, plugin, instance.host());
    instance.host().mask(&mut next);
    let effects = instance.host().end_slice();
    Ok(Sliced {
        instance: Some(instance),
        effects: if completed {
            effects
        } else {
            effects.only_journal()
        },
        next,
        cost,
    })
}

fn run_file(
    instance: &mut file::run::Instance,
    file: &WorkflowFile,
    cost: &mut Cost,
) -> Result<Next> {
    let ended = timed(&mut cost.run, || instance.run(file))?;
    Ok(ended.unwrap_or_else(|| Next::Parked(timed(&mut cost.save, || instance.save()))))
}

/// Says too whether the slice completed, so that what it did counts.
fn run_component(
    instance: &mut Instance<Host>,
    export: &Export,
    cost: &mut Cost,
) -> Result<(Next, bool)> {
    let ended = timed(&mut cost.run, || match export {
        Export::Step(entry) => instance
            .run(entry, |host| Ok((host.input_json()?,)))
            .map_ok(step_result),
        Export::Command(entry) => instance
            .run(entry, |_| Ok(()))
            .map_ok(|ok| exit(u8::from(ok.is_err()))),
    });
    Ok(match ended {
        Poll::Pending => match timed(&mut cost.save, || park(instance)) {
            Ok(parked) => (Next::Parked(parked), true),
            Err(error) => (Next::failed(error), false),
        },
        Poll::Ready(Ok(next)) => (next, true),
        Poll::Ready(Err(trap)) => match trap.cause.downcast_ref() {
            Some(Stop::Exit(status)) => (exit(*status), true),
            Some(Stop::Handover(input)) => (handover(instance.host(), input.clone())?, true),
            Some(Stop::Halt) => (Next::halted(), false),
            None => (Next::failed(trapped(trap)?), false),
        },
    })
}

/// A deleted workflow has no newer version, so its run goes on with its own.
pub fn handover(host: &Host, input: Json) -> Result<Next> {
    let Context { stored, run, .. } = &host.context;
    let program = match stored.read(|store, key| store.workflow(key.tenant, &run.workflow)) {
        Err(error) if error.code == Code::NotFound => run.program,
        newest => newest?.program,
    };
    Ok(Next::HandedOver {
        program,
        input,
        carried: host.carried(),
    })
}

/// A run that was told of its cancel ends as cancelled, whatever it returns. Another may get a retry.
fn after_policy(next: Next, plugin: &Plugin, host: &Host) -> Next {
    let Context { run, clock, .. } = &host.context;
    match next {
        Next::Ended {
            status,
            result,
            failure,
        } if host.has_seen_cancel() || (run.halt_at.is_some() && status == Status::Failed) => {
            Next::Ended {
                status: Status::Cancelled,
                result,
                failure,
            }
        }
        Next::Ended {
            failure: Some(failure),
            ..
        } => {
            let policy = plugin.manifest.retry.as_ref().filter(|_| failure.retryable);
            match policy.and_then(|policy| policy.delay_after(run.attempt, rand::random())) {
                Some(delay) => Next::Retrying {
                    at: clock.now().plus(delay),
                    failure,
                },
                None => Next::failed(failure),
            }
        }
        next => next,
    }
}

fn instantiate(
    program: &Program<Host>,
    context: Context,
    snapshot: Option<Vec<u8>>,
) -> Result<Instance<Host>> {
    let (stored, limits) = (context.stored.clone(), context.config.limits);
    let instance = match snapshot {
        None => program.instantiate(Host::new(context)?, limits),
        Some(sealed) => {
            let root = stored.open(Sealed::Snapshot, &sealed)?;
            let snapshot = Snapshot::decode(&root)
                .map_err(|cause| Code::DamagedData.error(format!("{cause:#}")))?;
            let host = Host::restore(context, snapshot.host_state())?;
            program.restore(snapshot, host, limits, |piece| Ok(stored.piece(piece)?))
        }
    };
    instance.map_err(
        |cause| match (cause.downcast_ref::<Error>(), cause.downcast_ref()) {
            (Some(error), _) => error.clone(),
            (_, Some(exceeded)) => limit_error(exceeded),
            // The snapshot is authentic, so the fault is this machine's: no free slot, or no memory.
            _ => Error::unavailable("make an instance")(cause),
        },
    )
}

fn park(instance: &mut Instance<Host>) -> Result<Parked> {
    let wait = instance.host_mut().take_wait();
    let (state, files) = instance.host_mut().save();
    let now = instance.host().context.clock.now();
    let save = match wait.wake_at.is_some_and(|time| time.since(now) < BRIEF) {
        true => instance.save_briefly(state),
        false => instance.save(state),
    };
    let save =
        save.map_err(|cause| Code::TooLarge.error(format!("the run cannot be saved: {cause}")))?;
    let stored = &instance.host().context.stored;
    let added = save.added.into_iter().chain(files.added);
    Ok(Parked {
        snapshot: stored.seal(Sealed::Snapshot, &save.root),
        added: added
            .map(|piece| (piece.id, stored.seal(Sealed::Piece(piece.id), &piece.bytes)))
            .collect(),
        removed: [save.removed, files.removed].concat(),
        wait,
    })
}

fn step_result(result: Result<String, StepFailure>) -> Next {
    let cut = |mut text: String| {
        text.truncate(text.floor_char_boundary(limits::FAILURE_TEXT_BYTES));
        text
    };
    match result.map(|text| Json::parse(&text, "the step's result")) {
        Ok(Ok(json)) => Next::succeeded(Some(json)),
        Ok(Err(invalid)) => Next::failed(invalid),
        Err(failure) => Next::failed(Failure {
            code: Code::StepFailed,
            message: cut(failure.message),
            trace: failure.trace.map(cut),
            retryable: failure.retryable,
        }),
    }
}

fn exit(status: u8) -> Next {
    match status {
        0 => Next::succeeded(None),
        _ => Next::failed(Code::Exit.error(format!("the program exited with status {status}"))),
    }
}

fn trapped(trap: Trap) -> Result<Failure> {
    let error = match (
        trap.cause.downcast_ref::<Error>(),
        trap.cause.downcast_ref(),
    ) {
        (Some(error), _) if error.code == Code::Unavailable => return Err(error.clone()),
        (Some(error), _) => error.clone(),
        (_, Some(exceeded)) => limit_error(exceeded),
        _ => Code::Trap.error(format!("the step crashed: {trap}")),
    };
    let frames = trap
        .stack
        .iter()
        .map(|function| format!("at {function:.500}"));
    Ok(Failure {
        trace: Some(frames.collect::<Vec<_>>().join("\n")),
        ..error.into()
    })
}

fn limit_error(exceeded: &Exceeded) -> Error {
    let (code, advice) = match exceeded {
        Exceeded::Cpu(_) => (
            Code::CpuLimit,
            "; long work should call checkpoint now and then",
        ),
        Exceeded::Memory(_) => (Code::MemoryLimit, ""),
        Exceeded::Stack => (Code::StackLimit, ""),
        Exceeded::Table | Exceeded::Handles => (Code::TooLarge, ""),
    };
    code.error(format!("the step was stopped: {exceeded}{advice}"))
}
