//! Runs, waits, time and storage.
//!
//! An [`Engine`] is the set of operations on one database: deploy, start, signal, look.
//! A [`Node`] advances that database's runs, each by slices:
//!
//! ```text
//! (saved state, what woke it) -> (new saved state, commands, what it now waits for)
//! ```
//!
//! One transaction stores all three results, fenced by the run's version. A slice
//! touches nothing outside, so one that does not commit has had no effect.

mod data_dir;
mod engine;
mod error;
mod grants;
mod guest;
mod json;
mod keys;
pub mod limits;
mod manifest;
mod node;
mod plugin;
mod run;
mod store;
mod time;

pub use engine::{Config, Deployed, Engine, Start, Started};
pub use error::{Code, Error, Result};
pub use grants::{Grants, HostPattern};
pub use hibernal_snapshot::Limits;
pub use json::Json;
pub use manifest::Manifest;
pub use node::{Cost, Node, NodeConfig, Park, Scope, Update};
pub use plugin::{Checked, Kind, check};
pub use run::{
    Awaited, Entry, Failure, Name, Run, RunDetail, RunFilter, RunKey, Status, Stream, TenantId,
};
pub use time::{Clock, SkippingClock, SystemClock, Time};
