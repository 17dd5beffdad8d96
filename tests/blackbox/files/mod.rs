//! Workflow files. Where a component can do the same, the script guest does it beside the file, and
//! the two must agree.

mod composition;
mod events;
mod hostile;
mod mistakes;
mod people;
mod requests;
mod scenarios;
mod state;
mod time;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::*;

#[track_caller]
fn start(server: &Server, workflow: &str, id: &str, input: Value) {
    server
        .post(
            "runs",
            json!({"workflow": workflow, "id": id, "input": input}),
        )
        .gives(201);
}

/// Deploys a file, and starts a run that has its name.
#[track_caller]
fn begin(server: &Server, name: &str, file: &str) {
    server.deploy_yaml(name, file);
    start(server, name, name, json!(null));
}

fn write(host: &Host, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
    std::fs::write(host.path(name), text).unwrap();
    host.path(name)
}

/// `hibernal run`, with every park a save and a restore.
fn run(host: &Host, id: &str, file: &str) -> Call {
    host.run(id, &write(host, &format!("{id}.yaml"), file))
        .skip_time()
}

/// A wait's output, with its instants in milliseconds as the script guest gives them.
#[track_caller]
fn in_millis(output: &Value) -> Value {
    let mut output = output.clone();
    for instant in ["target", "resumed_at"] {
        let parsed = chrono::DateTime::parse_from_rfc3339(text(&output[instant])).unwrap();
        output[instant] = parsed.timestamp_millis().into();
    }
    output
}

/// Asserts that the waits of the file's run ended as those of the component's did, and gives their data.
#[track_caller]
fn agree(file: &[&Value], component: &[&Value]) -> Value {
    let ending = |wait: &&Value| json!([wait["data"], wait["timed_out"], wait["met"]]);
    assert_eq!(
        Value::from_iter(file.iter().map(ending)),
        Value::from_iter(component.iter().map(ending))
    );
    file.iter().map(|wait| wait["data"].clone()).collect()
}
