//! Saves a WebAssembly component in the middle of a call, and restores it in any process.
//!
//! 1. A [`Linker`] names the host's functions, and which of them may park.
//! 2. [`rewrite`] turns a component into one core module that can leave its call
//!    stack with the host. Those bytes are what a parked instance depends on.
//! 3. [`Runtime::load`] compiles them, or finds the compiled code, as a [`Program`].
//! 4. [`Instance::run`] goes on until the call returns or a host function parks.
//!    Then [`Instance::save`] gives bytes, and [`Program::restore`] takes them back.
//!
//! Whatever could not be saved correctly is a [`Refusal`] in step 2. This crate
//! knows nothing of databases or workflows, and does not encrypt or authenticate:
//! a damaged snapshot cannot harm the host, but may restore a different guest.

pub mod abi;
mod builtins;
mod cache;
mod compress;
mod guest;
mod handles;
mod instance;
mod layout;
mod limits;
mod linker;
mod memory;
mod program;
mod refusal;
mod rewrite;
mod runtime;
mod snapshot;
mod stack;
mod trap;
mod world;

pub use instance::Instance;
pub use limits::{Exceeded, Limits};
pub use linker::{Host, Interface, Linker};
pub use memory::{Piece, PieceId};
pub use program::Program;
pub use refusal::Refusal;
pub use rewrite::{MAX_COMPONENT_BYTES, REWRITER_VERSION, Rewritten, custom_section, rewrite};
pub use runtime::{Runtime, Settings};
pub use snapshot::{Save, Snapshot};
pub use trap::Trap;
pub use world::{Entry, World};
