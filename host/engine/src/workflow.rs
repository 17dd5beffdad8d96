//! A workflow, as those outside it see it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Code, Error, FieldKind, Grants, Name, Time};

/// Paused: no new runs. Disabled: nothing starts or resumes. Deleted: gone, though its runs finish.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum WorkflowState {
    Active,
    Paused,
    Disabled,
    Deleted,
}

pub(crate) fn not_found(name: &Name) -> Error {
    Code::NotFound.error(format!("there is no workflow {name}"))
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Workflow {
    pub name: Name,
    pub state: WorkflowState,
    /// The digest of the code that new runs start on.
    pub version: String,
    /// What its runs may do.
    pub grants: Grants,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct WorkflowDetail {
    pub workflow: Workflow,
    /// Newest first.
    pub versions: Vec<Version>,
    /// What its manifest asks for.
    pub asks: Grants,
    /// What of that is not granted.
    pub denied: Grants,
    /// Anyone who has this URL can start a run, so the `read` role alone does not see it.
    pub webhook_url: Option<String>,
    pub schedules: Vec<Schedule>,
    /// What integrators can send it.
    pub events: Vec<EventGuide>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Version {
    pub version: String,
    pub deployed_at: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Schedule {
    /// A cron expression, or a URL that is polled.
    pub trigger: String,
    pub next_at: Time,
    /// Why its last firing did not start what it should have.
    pub last_error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EventGuide {
    pub name: Name,
    /// Any of `starts`, `resumes` and `cancels`.
    pub effects: Vec<String>,
    /// What the event's key should be.
    pub key: Option<String>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub fields: BTreeMap<String, FieldKind>,
    /// A request that publishes it.
    pub sample: String,
}
