//! Runs a component from its saved state to its next park or its end, on the calling thread.

use std::task::Poll;

use hibernal_snapshot::{Exceeded, Instance, Snapshot, Trap};

use super::cost::{Cost, timed};
use crate::guest::{Context, Effects, Host, StepFailure, Stop};
use crate::keys::Sealed;
use crate::plugin::{Export, Plugin};
use crate::store::{Next, Parked};
use crate::{Code, Error, Failure, Json, Result, limits};

pub struct Sliced {
    pub next: Next,
    pub effects: Effects,
    /// If it parked.
    pub instance: Option<Box<Instance<Host>>>,
    pub cost: Cost,
}

/// An error is the run's failure, unless it is [`Code::Unavailable`].
pub fn run(
    plugin: &Plugin,
    context: Context,
    snapshot: Option<Vec<u8>>,
    warm: Option<Box<Instance<Host>>>,
) -> Result<Sliced> {
    let mut cost = Cost::default();
    let mut instance = match warm {
        Some(mut instance) => {
            instance.host_mut().begin_slice(context);
            instance
        }
        None => Box::new(timed(&mut cost.restore, || {
            instantiate(plugin, context, snapshot)
        })?),
    };
    let ended = timed(&mut cost.run, || match &plugin.export {
        Export::Step(entry) => instance
            .run(entry, |host| Ok((host.input_json()?,)))
            .map_ok(step_result),
        Export::Command(entry) => instance
            .run(entry, |_| Ok(()))
            .map_ok(|ok| exit(u8::from(ok.is_err()))),
    });
    let (next, completed) = match ended {
        Poll::Pending => match timed(&mut cost.save, || park(&mut instance)) {
            Ok(parked) => (Next::Parked(parked), true),
            Err(error) => (Next::Failed(error.into()), false),
        },
        Poll::Ready(Ok(next)) => (next, true),
        Poll::Ready(Err(trap)) => match trap.cause.downcast_ref() {
            Some(Stop::Exit(status)) => (exit(*status), true),
            Some(Stop::Handover(input)) => {
                let program = instance
                    .host()
                    .context
                    .stored
                    .newest_program(&instance.host().context.workflow)?;
                (
                    Next::HandedOver {
                        program,
                        input: input.clone(),
                    },
                    true,
                )
            }
            None => (Next::Failed(trapped(trap)?), false),
        },
    };
    let mut effects = instance.host_mut().end_slice();
    if !completed {
        // The run is back at its last snapshot. Only what it printed stays, to show why.
        effects = Effects {
            journal: effects.journal,
            ..Effects::default()
        };
    }
    let instance = matches!(next, Next::Parked(_)).then_some(instance);
    Ok(Sliced {
        next,
        effects,
        instance,
        cost,
    })
}

fn instantiate(
    plugin: &Plugin,
    context: Context,
    snapshot: Option<Vec<u8>>,
) -> Result<Instance<Host>> {
    let (stored, limits) = (context.stored.clone(), context.config.limits);
    let instance = match snapshot {
        None => plugin.program.instantiate(Host::new(context), limits),
        Some(sealed) => {
            let root = stored.open(Sealed::Snapshot, &sealed)?;
            let snapshot = Snapshot::decode(&root)
                .map_err(|cause| Code::DamagedData.error(format!("{cause:#}")))?;
            let host = Host::restore(context, snapshot.host_state())?;
            plugin
                .program
                .restore(snapshot, host, limits, |piece| Ok(stored.piece(piece)?))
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
    let save = instance
        .save(state)
        .map_err(|cause| Code::TooLarge.error(format!("the run cannot be saved: {cause}")))?;
    let stored = &instance.host().context.stored;
    let added = save.added.into_iter().chain(files.added);
    Ok(Parked {
        status: wait.status(),
        snapshot: stored.seal(Sealed::Snapshot, &save.root),
        added: added
            .map(|piece| (piece.id, stored.seal(Sealed::Piece(piece.id), &piece.bytes)))
            .collect(),
        removed: [save.removed, files.removed].concat(),
        waiting_for: wait.waiting_for,
        wake_at: wait.wake_at,
        listening: wait.listening,
    })
}

fn step_result(result: Result<String, StepFailure>) -> Next {
    let cut = |mut text: String| {
        text.truncate(text.floor_char_boundary(limits::FAILURE_TEXT_BYTES));
        text
    };
    match result.map(|text| Json::parse(&text, "the step's result")) {
        Ok(Ok(json)) => Next::Succeeded(Some(json)),
        Ok(Err(invalid)) => Next::Failed(invalid.into()),
        Err(failure) => Next::Failed(Failure {
            code: Code::StepFailed,
            message: cut(failure.message),
            trace: failure.trace.map(cut),
            retryable: failure.retryable,
        }),
    }
}

fn exit(status: u8) -> Next {
    match status {
        0 => Next::Succeeded(None),
        _ => Next::Failed(
            Code::Exit
                .error(format!("the program exited with status {status}"))
                .into(),
        ),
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
