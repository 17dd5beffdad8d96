use wasmtime::WasmBacktrace;

use crate::guest::Guest;
use crate::limits::Exceeded;

const MAX_NAMED_FRAMES: usize = 64;

/// A guest that cannot go on. Its last save is still good.
#[derive(Debug, thiserror::Error)]
#[error("{cause:#}")]
pub struct Trap {
    /// An [`Exceeded`], a host function's own error, or what WebAssembly reported.
    pub cause: anyhow::Error,
    /// Function names, innermost first. Frames that were parked are included.
    pub stack: Vec<String>,
}

impl Trap {
    pub(crate) fn new<T>(guest: &mut Guest<T>, error: anyhow::Error) -> Self {
        let running = error
            .downcast_ref::<WasmBacktrace>()
            .map_or(&[][..], WasmBacktrace::frames);
        let parked = guest.stack.frames.iter().rev().map(|frame| frame.function);
        let functions = running.iter().map(|frame| frame.func_index()).chain(parked);
        let stack = guest.program.names(functions.take(MAX_NAMED_FRAMES));
        Self {
            cause: plain_cause(guest.failure.take().unwrap_or(error)),
            stack,
        }
    }
}

/// Leaves out the backtrace that wasmtime puts in its messages.
fn plain_cause(error: anyhow::Error) -> anyhow::Error {
    // As it is when the exception has passed through resumed frames.
    if error.is::<wasmtime::ThrownException>() {
        return wasmtime::Trap::UncaughtException.into();
    }
    if error.downcast_ref::<WasmBacktrace>().is_none() {
        return error;
    }
    match error.downcast_ref::<wasmtime::Trap>() {
        Some(wasmtime::Trap::StackOverflow) => Exceeded::Stack.into(),
        Some(&trap) => trap.into(),
        None => match error.downcast_ref::<Exceeded>() {
            Some(&exceeded) => exceeded.into(),
            None => anyhow::anyhow!("{}", error.root_cause()),
        },
    }
}
