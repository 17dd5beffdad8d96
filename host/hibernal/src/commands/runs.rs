use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use axum::http::Method;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use hibernal_engine::{
    Action, Clock, Code, Json, Label, Name, Run, RunFilter, Stack, Status, SystemClock, WaitKind,
};
use indicatif::HumanBytes;
use serde::Deserialize;

use super::control::{self, Selection};
use crate::api::runs::{Timeline, TimelineEntry};
use crate::client::{Client, Connection};
use crate::{options, terminal};

const FOLLOW_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List runs, newest first
    List {
        #[command(flatten)]
        filter: Filter,
        #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        limit: u32,
    },
    /// Show one run: what it waits for and where, or how it ended
    Show { run: Name },
    /// Print a run's timeline: its start, parks, wakes, requests, logs and attempts
    Logs {
        run: Name,
        /// Go on until the run ends
        #[arg(long, short)]
        follow: bool,
    },
    /// Move pauses and snoozes to now. Other waits are left alone
    Wake(Selection),
    /// End the wait with `cancelled`, so that the run can clean up. It is halted if it takes too long
    Cancel(Selection),
    /// Stop for good, at once
    Halt(Selection),
    /// Go on with a failed run, from its last wait
    Retry {
        /// Start again from the top, on the workflow's present version
        #[arg(long)]
        from_start: bool,
        #[command(flatten)]
        selection: Selection,
    },
}

#[derive(clap::Args)]
pub struct Filter {
    #[arg(long, ignore_case = true, value_parser = options::one_of::<Status>())]
    status: Option<Status>,
    #[arg(long)]
    workflow: Option<Name>,
    /// The business key
    #[arg(long)]
    key: Option<Label>,
    /// A kind of thing that it is waiting for
    #[arg(long, value_name = "KIND", ignore_case = true, value_parser = options::one_of::<WaitKind>())]
    waiting_for: Option<WaitKind>,
    /// NAME=VALUE, or NAME for any value
    #[arg(long)]
    label: Option<Label>,
    /// Text within the status that the run has published
    #[arg(long, value_name = "TEXT")]
    note: Option<Label>,
    /// Children of this run
    #[arg(long, value_name = "RUN")]
    parent: Option<Name>,
}

impl Filter {
    pub async fn resolve(self, client: &Client) -> Result<RunFilter> {
        let Self {
            status,
            workflow,
            key,
            waiting_for,
            label,
            note,
            parent,
        } = self;
        let parent = match parent {
            Some(parent) => Some(client.run_id(parent).await?),
            None => None,
        };
        Ok(RunFilter {
            status,
            workflow,
            key,
            label,
            note,
            parent,
            wait: waiting_for,
            ..RunFilter::default()
        })
    }
}

/// What the API gives of one run, beside a [`Run`]'s own fields.
#[derive(Deserialize)]
pub struct Extras {
    labels: BTreeMap<String, String>,
    input: Option<Json>,
    pub result: Option<Json>,
    snapshot_bytes: u64,
}

pub async fn runs(
    Args {
        command,
        connection,
    }: Args,
) -> Result<()> {
    let client = &connection.open().await?;
    match command {
        Command::List { filter, limit } => {
            let runs: Vec<Run> = client
                .list("runs", filter.resolve(client).await?, limit as usize)
                .await?;
            client.print_list(
                &runs,
                ["RUN", "WORKFLOW", "KEY", "STATUS", "STARTED", "WAITING FOR"],
                |run| {
                    let key = run.key.as_ref().map(Label::to_string).unwrap_or_default();
                    [
                        run.id.to_string(),
                        run.workflow.to_string(),
                        key,
                        run.status.to_string(),
                        run.started_at.to_string(),
                        waiting_for(run),
                    ]
                },
            )
        }
        Command::Show { run } => {
            let run = client.run_id(run).await?;
            let answer = client.get(&["runs", run.as_str()]).await?;
            let stack = match client.json {
                true => String::new(),
                // A damaged snapshot should not hide the rest.
                false => stack(client, &run)
                    .await
                    .unwrap_or_else(|error| terminal::describe(&error)),
            };
            client.print(&answer, |run| show(&run, &answer.parse()?, stack))
        }
        Command::Logs { run, follow } => logs(client, &client.run_id(run).await?, follow).await,
        Command::Wake(selection) => control::act(client, Action::Wake, selection).await,
        Command::Cancel(selection) => control::act(client, Action::Cancel, selection).await,
        Command::Halt(selection) => control::act(client, Action::Halt, selection).await,
        Command::Retry {
            from_start,
            selection,
        } => {
            control::act(
                client,
                if from_start {
                    Action::RetryFromStart
                } else {
                    Action::Retry
                },
                selection,
            )
            .await
        }
    }
}

/// For a run that has ended: the error that says how, unless it succeeded.
pub fn succeeded(run: &Run) -> Result<()> {
    let (code, why) = match (&run.failure, run.status) {
        (_, Status::Succeeded) => return Ok(()),
        (Some(failure), status) => {
            let trace = failure
                .trace
                .iter()
                .flat_map(|trace| trace.lines())
                .map(|line| format!("\n    {line}"));
            let code = if status == Status::Failed {
                failure.code
            } else {
                Code::Cancelled
            };
            (
                code,
                format!(": {}{}", failure.message, trace.collect::<String>()),
            )
        }
        (None, _) => (Code::Cancelled, String::new()),
    };
    Err(code
        .error(format!("run {} {}{why}", run.id, run.status.as_ending()))
        .into())
}

fn waiting_for(run: &Run) -> String {
    terminal::waiting_for(&run.waiting_for, SystemClock.now())
}

async fn stack(client: &Client, run: &Name) -> Result<String> {
    let Stack { mut frames, depth } = client
        .get(&["runs", run.as_str(), "stack"])
        .await?
        .parse()?;
    if depth > frames.len() {
        frames.push(format!("and {} more", depth - frames.len()));
    }
    Ok(frames.join("\n"))
}

fn show(run: &Run, extras: &Extras, stack: String) -> Result<()> {
    fn text(value: &Option<impl ToString>) -> Option<String> {
        value.as_ref().map(ToString::to_string)
    }
    let (failure, json) = (run.failure.as_ref(), |json: &Option<Json>| {
        json.as_ref().map(|json| json.as_str().to_owned())
    });
    let labels: Vec<_> = extras
        .labels
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    Ok(terminal::fields([
        ("run", Some(run.id.to_string())),
        (
            "workflow",
            Some(format!("{} (version {:.12})", run.workflow, run.version)),
        ),
        ("key", text(&run.key)),
        ("parent", text(&run.parent)),
        ("status", Some(run.status.to_string())),
        ("note", text(&run.note)),
        ("labels", Some(labels.join("\n"))),
        ("waiting for", Some(waiting_for(run))),
        ("parked in", Some(stack)),
        ("deadline", text(&run.deadline)),
        (
            "halted at",
            text(&run.halt_at)
                .filter(|_| !run.status.has_ended())
                .map(|at| format!("{at}, unless it ends first")),
        ),
        ("started", Some(run.started_at.to_string())),
        ("updated", Some(run.updated_at.to_string())),
        (
            "attempt",
            (run.attempt > 1).then(|| run.attempt.to_string()),
        ),
        ("parks", Some(run.parks.to_string())),
        (
            "handovers",
            (run.handovers > 0).then(|| run.handovers.to_string()),
        ),
        (
            "snapshot",
            (extras.snapshot_bytes > 0).then(|| HumanBytes(extras.snapshot_bytes).to_string()),
        ),
        ("input", json(&extras.input)),
        ("result", json(&extras.result)),
        (
            "failure",
            failure.map(|failure| format!("[{}] {}", failure.code, failure.message)),
        ),
        ("trace", failure.and_then(|failure| failure.trace.clone())),
    ])?)
}

pub fn bytes_of(entry: TimelineEntry) -> Result<Vec<u8>> {
    Ok(entry.base64.map_or(Ok(entry.text.into_bytes()), |exact| {
        BASE64_STANDARD.decode(exact)
    })?)
}

/// Passes on the entries after `read_to`, and moves that on.
pub async fn read_timeline(
    client: &Client,
    run: &Name,
    read_to: &mut i64,
    each: impl Fn(TimelineEntry) -> Result<()>,
) -> Result<()> {
    loop {
        let url = client.to(&["runs", run.as_str(), "timeline"], [("after", *read_to)])?;
        let Timeline { entries } = client.send(Method::GET, url, Vec::new()).await?.parse()?;
        let Some(last) = entries.last() else {
            return Ok(());
        };
        *read_to = last.number;
        entries.into_iter().try_for_each(&each)?;
    }
}

/// With `--json`, one entry a line.
async fn logs(client: &Client, run: &Name, follow: bool) -> Result<()> {
    let print = |entry: TimelineEntry| {
        if client.json {
            return Ok(terminal::line(serde_json::to_string(&entry)?)?);
        }
        let lines = entry
            .text
            .lines()
            .map(|line| format!("{:24}  {:9}  {line}\n", entry.at, entry.stream));
        Ok(terminal::output(
            terminal::inert(&lines.collect::<String>()).as_bytes(),
        )?)
    };
    let mut read_to = 0;
    loop {
        let is_last = !follow
            || client
                .get(&["runs", run.as_str()])
                .await?
                .parse::<Run>()?
                .status
                .has_ended();
        read_timeline(client, run, &mut read_to, print).await?;
        if is_last {
            return Ok(());
        }
        tokio::time::sleep(FOLLOW_EVERY).await;
    }
}
