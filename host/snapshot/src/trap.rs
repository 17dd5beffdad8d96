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
        // Only a hint, since a pointer just below null gives the same address.
        Some(&trap @ wasmtime::Trap::MemoryOutOfBounds) if ran_off_the_bottom(&error) => {
            anyhow::Error::from(trap).context("its stack may be exhausted, as by endless recursion")
        }
        Some(&trap) => trap.into(),
        None => match error.downcast_ref::<Exceeded>() {
            Some(&exceeded) => exceeded.into(),
            None => anyhow::anyhow!("{}", error.root_cause()),
        },
    }
}

/// Rust and C keep a second stack at the start of memory. Past its end, addresses wrap to about 4 GiB.
fn ran_off_the_bottom(error: &anyhow::Error) -> bool {
    // wasmtime gives the address only in this text.
    let address = error.chain().find_map(|cause| {
        let text = cause.to_string();
        u64::from_str_radix(
            text.strip_prefix("memory fault at wasm address 0x")?
                .split(' ')
                .next()?,
            16,
        )
        .ok()
    });
    address.is_some_and(|address| address.abs_diff(1 << 32) < 1 << 16)
}
