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

mod access;
mod backup;
mod call;
mod compiler;
mod data_dir;
mod engine;
mod error;
mod event;
mod expression;
mod file;
mod form;
mod found;
mod grants;
mod guest;
mod hub;
mod json;
mod keys;
pub mod limits;
mod link;
mod manifest;
mod monitor;
mod name;
mod node;
mod ops;
mod plugin;
mod quotas;
mod retry;
mod run;
mod scenario;
mod secrets;
mod store;
mod suggest;
mod template;
mod time;
mod versioned;
mod waking;
mod workflow;

pub use access::{AuditEntry, Caller, Role, Token};
pub use backup::{Contents, restore};
pub use call::Call;
pub use compiler::{CompileLimits, Compiler};
pub use data_dir::{DataDir, Server};
pub use engine::{Config, Engine};
pub use error::{Code, Error, Result};
pub use event::{Event, FieldKind, Published, Receipt, Runs, Unmatched, Variable};
pub use file::{Edge, Graph, GraphStep, Mistakes, WorkflowFile, is_file};
pub use form::{Field, FieldType, Page};
pub use found::{Found, Position};
pub use grants::{GrantChange, Grants, HostPattern, NamePattern, Range, SecretHeader};
pub use hibernal_snapshot::Limits;
pub use hub::Change;
pub use json::{Json, object, read as read_json};
pub use link::{Callback, Link, LinkKind};
pub use manifest::{Manifest, Overlap};
pub use monitor::{export_traces, finish_traces, serve_request};
pub use name::{Label, Name};
pub use node::{Claimed, Cost, Mailer, Node, NodeConfig, Park, Scope, Update, choose_tls_provider};
pub use ops::{
    Account, Acted, Action, Deploy, Granting, Minted, NewToken, Sent, Signal, Start, StartOutcome,
    Started,
};
pub use ops::{Count, HourCount, Pending, Stack, WakeUps};
pub use plugin::{Checked, Kind, check};
pub use quotas::{BodyShare, QuotaChange, Quotas, Usage};
pub use run::{
    Awaited, Entry, Failure, Run, RunDetail, RunFilter, RunKey, Status, Stream, TenantId, WaitKind,
};
pub use scenario::{Rehearsal, Scenario, Untaken, Verdict};
pub use store::Resealed;
pub use time::{Clock, SkippingClock, SystemClock, Time};
pub use workflow::{Version, Workflow, WorkflowDetail, WorkflowState};
