//! A parked call stack, and the runtime's half of leaving and re-entering it.
//! `rewrite::park` explains the scheme.

use std::task::{Poll, ready};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use wasmtime::Val;

use crate::Host;
use crate::guest::{self, Edge, Running};
use crate::layout::{RESUME_GROUP, SiteTag};
use crate::limits::{Exceeded, MAX_FRAMES};
use crate::program::Loaded;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Stack {
    /// Outermost first.
    pub frames: Vec<Frame>,
    /// The call to the host that the innermost frame is in.
    pub parked_in: Option<HostCall>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Frame {
    pub function: u32,
    site: u32,
    catches: bool,
    values: Vec<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HostCall {
    pub import: u32,
    pub arguments: Vec<u64>,
}

/// Calls the host for the guest. On `Pending`, the guest's frames unwind as they return.
pub fn call_host<T: Host>(
    store: &mut Running<'_, T>,
    program: &Loaded<T>,
    import: u32,
    arguments: &[u64],
) -> Poll<Result<u64>> {
    let declared = &program.layout.imports[import as usize];
    if store.data().allocating {
        let name = declared.function.full_name();
        return Poll::Ready(Err(anyhow::anyhow!("the guest's allocator called {name}")));
    }
    let function = &program.host_functions[import as usize];
    let answer = (function.call)(&mut Edge::new(store, &declared.function), arguments);
    if answer.is_pending() {
        if !declared.may_park {
            let name = declared.function.full_name();
            return Poll::Ready(Err(anyhow::anyhow!(
                "{name} could not wait when this program was deployed"
            )));
        }
        let arguments = arguments.to_vec();
        store.data_mut().stack.parked_in = Some(HostCall { import, arguments });
        set_state(store, 1)?;
    }
    answer
}

pub fn save_frame<T: Host>(store: &mut Running<'_, T>, function: u32, tag: SiteTag) -> Result<()> {
    let slot = |slot| {
        let global = guest::slot(store, slot);
        global.get(&mut *store).unwrap_i64().cast_unsigned()
    };
    let frame = Frame {
        function,
        site: tag.site,
        catches: tag.catches,
        values: (0..tag.slots as usize).map(slot).collect(),
    };
    let frames = &mut store.data_mut().stack.frames;
    ensure!(frames.len() < MAX_FRAMES, Exceeded::Stack);
    frames.push(frame);
    Ok(())
}

/// Calls into the guest, and gives the first result unless it parks.
pub fn enter<T: Host>(
    store: &mut Running<'_, T>,
    function: u32,
    arguments: &[u64],
) -> Poll<Result<u64>> {
    let outer_frames = store.data().stack.frames.len();
    let result = guest::call(store, function, arguments)?;
    let stack = &mut store.data_mut().stack;
    if stack.parked_in.is_none() {
        return Poll::Ready(Ok(result));
    }
    stack.frames[outer_frames..].reverse();
    set_state(store, 0)?;
    Poll::Pending
}

/// Asks the host again, and if it answers, runs the frames from the innermost out.
pub fn resume<T: Host>(store: &mut Running<'_, T>, program: &Loaded<T>) -> Poll<Result<u64>> {
    let call = store
        .data_mut()
        .stack
        .parked_in
        .take()
        .context("the guest is not parked")?;
    let answer = call_host(store, program, call.import, &call.arguments);
    set_state(store, 0)?;
    let result = guest::global(store, |program| program.exports.result);
    result
        .set(&mut *store, Val::I64(ready!(answer)?.cast_signed()))
        .map_err(anyhow::Error::from)?;

    let mut throwing = false;
    while let Some(frame) = store.data_mut().stack.frames.pop() {
        if throwing && !frame.catches {
            continue;
        }
        let resumer = prepare(store, program, &frame)?;
        throwing = ready!(enter(
            store,
            resumer,
            &[(frame.function % RESUME_GROUP).into()]
        ))? as u32
            != 0;
    }
    if throwing {
        return Poll::Ready(Err(wasmtime::Trap::UncaughtException.into()));
    }
    Poll::Ready(Ok(result.get(store).unwrap_i64().cast_unsigned()))
}

/// Sets the globals for re-entering a frame, and gives the export that does it.
fn prepare<T: Host>(store: &mut Running<'_, T>, program: &Loaded<T>, frame: &Frame) -> Result<u32> {
    let Some(&Some(resumer)) = program
        .layout
        .resumers
        .get((frame.function / RESUME_GROUP) as usize)
    else {
        bail!("a saved frame is of no function that can be resumed");
    };
    for (slot, &value) in (0..program.exports.slots.len()).zip(&frame.values) {
        guest::slot(store, slot).set(&mut *store, Val::I64(value.cast_signed()))?;
    }
    set_state(store, frame.site)?;
    Ok(resumer)
}

fn set_state<T: Host>(store: &mut Running<'_, T>, state: u32) -> Result<()> {
    let global = guest::state(store);
    Ok(global.set(store, Val::I32(state.cast_signed()))?)
}
