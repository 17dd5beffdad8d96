//! Turns a component into one core module that can save its own call stack.
//!
//! 1. `link` follows the component's instantiation graph and merges every core
//!    instance, the adapters between composed components included, into one
//!    module. Memories, globals and tables become the runtime's to read, and
//!    handles become the runtime's to number.
//! 2. `reach` finds the functions that can run, and those of them that may park.
//! 3. `park` lets each of the latter leave and re-enter at every parking call.
//!
//! The result depends only on the component, the linker and this code.

mod features;
mod link;
mod module;
mod park;
mod reach;

use wasmparser::{Parser, Payload};

use crate::layout::Layout;
use crate::{Host, Linker, Refusal, World};

/// Changes whenever the same component would be rewritten to different bytes.
pub const REWRITER_VERSION: u32 = 2;

pub const MAX_COMPONENT_BYTES: usize = 256 << 20;

pub struct Rewritten {
    /// A core module, for [`crate::Runtime::load`]. Custom sections may be added to it.
    pub bytes: Vec<u8>,
    layout: Layout,
}

impl Rewritten {
    pub fn world(&self) -> World<'_> {
        World(&self.layout)
    }
}

/// Rewrites `component` for the functions of `linker`.
pub fn rewrite<T: Host>(component: &[u8], linker: &Linker<T>) -> Result<Rewritten, Refusal> {
    Refusal::at_most(component.len(), MAX_COMPONENT_BYTES, "bytes")?;
    if Parser::is_core_wasm(component) {
        return Err(Refusal::CoreModule);
    }
    if !component.starts_with(b"\0asm") {
        return Err(Refusal::NotWasm);
    }
    let mut module = link::link(component, linker).map_err(|refusal| match refusal {
        Refusal::Invalid(_) => features::unsupported_in(component).unwrap_or(refusal),
        other => other,
    })?;
    let reach = reach::Reach::of(&module);
    reach.trim(&mut module)?;
    park::instrument(&mut module, &reach)?;
    Ok(Rewritten {
        bytes: module.encode(),
        layout: module.layout,
    })
}

/// The last custom section of this name in the outermost component.
pub fn custom_section<'a>(component: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (mut depth, mut found) = (0, None);
    for payload in Parser::new(0).parse_all(component) {
        match payload.ok()? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::CustomSection(section) if depth == 1 && section.name() == name => {
                found = Some(section.data());
            }
            _ => {}
        }
    }
    found
}
