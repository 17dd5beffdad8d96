//! What the tools take. An assistant reads these comments. The API checks the values.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Filter {
    /// running, snoozed (parked until a time), waiting (parked until something arrives), succeeded, failed, cancelled or halted.
    status: Option<String>,
    workflow: Option<String>,
    /// The business key, such as an order's number.
    key: Option<String>,
    /// A kind of wait: pause, snooze, sleep, retry, signal, event, link, receipt, child, children, variable, reply, response or turn.
    wait: Option<String>,
    /// NAME=VALUE, or NAME for any value.
    label: Option<String>,
    /// Text within the status that the run has published.
    note: Option<String>,
    /// Children of this run.
    parent: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    #[serde(default)]
    pub filter: Filter,
    /// From 1 to 1000. The default is 20.
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneRun {
    /// The run's id.
    pub run: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Timeline {
    pub run: String,
    /// The number of the last entry already read.
    pub after: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    pub run: String,
    /// Start again from the top, which repeats whatever the run had done.
    #[serde(default)]
    pub from_start: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Many {
    /// An empty one matches every run.
    pub filter: Filter,
    /// Leave this out at first, and nothing is changed: the answer is how many runs match. Tell the user, and
    /// if they agree, call again with that number here.
    pub confirm: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneWorkflow {
    pub name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    workflow: String,
    /// Any JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<Value>,
    /// The business key.
    key: Option<String>,
    /// Starting again with the same id, workflow and input finds the run that is there.
    id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    pub run: String,
    pub name: String,
    /// Any JSON.
    pub payload: Option<Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Event {
    name: String,
    /// With a key it reaches only runs of that business key. Without, every run that waits for it.
    key: Option<String>,
    /// Any JSON.
    data: Option<Value>,
}

/// Give one of `yaml`, `component` and `path`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deploy {
    pub name: String,
    /// The text of a workflow file.
    pub yaml: Option<String>,
    /// A WebAssembly component, in base64.
    pub component: Option<String>,
    /// Over stdio only: a .wasm or .yaml file, a plugin's folder, or oci://REGISTRY/REPOSITORY:TAG.
    pub path: Option<String>,
}
