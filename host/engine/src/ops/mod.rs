//! The operations of an [`crate::Engine`]. Each returns only once what it did is on disk.

mod calls;
mod control;
mod files;
mod runs;
mod tenant;
mod workflows;

pub use self::control::{Acted, Action};
pub use self::runs::{Sent, Signal, Start, StartOutcome, Started};
pub(crate) use self::tenant::{no_secret, read_secret};
pub use self::workflows::Deploy;
