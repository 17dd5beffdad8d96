//! `deploy`, and `workflows`.

use std::path::PathBuf;

use anyhow::Result;
use axum::http::Method;
use hibernal_engine::{GrantChange, Name, NamePattern, Workflow, WorkflowDetail};

use super::grants::Changing;
use super::programs::{self, Program};
use crate::api::grants::GrantQuery;
use crate::api::workflows::{NewState, Rollback, Switch};
use crate::client::Connection;
use crate::progress::Progress;
use crate::terminal;

#[derive(clap::Args)]
pub struct DeployArgs {
    /// A workflow file, a component, a plugin's folder, which is built first, or oci://REGISTRY/REPOSITORY:TAG
    path: PathBuf,
    /// [default: the manifest's, or else the file's]
    #[arg(long)]
    name: Option<Name>,
    #[command(flatten)]
    grants: Changing,
    #[command(flatten)]
    connection: Connection,
}

pub async fn deploy(args: DeployArgs) -> Result<()> {
    let programs = programs::load(&args.path, args.name, async || {
        args.connection.workflow_names().await
    })
    .await?;
    let client = args.connection.open_or_create().await?;
    let (progress, mut bundled) = (Progress::default(), Vec::new());
    let (own, change, mut answer) = (programs.len() - 1, args.grants.change(), None);
    for (position, Program { name, bytes }) in programs.into_iter().enumerate() {
        progress.stage(&format!("deploying {name}"));
        let change = if position == own {
            change.clone()
        } else {
            GrantChange::default()
        };
        let (path, keeps_start) = (["workflows", name.as_str()], change.start.is_none());
        let deployed = client
            .send(
                Method::PUT,
                client.to(&path, GrantQuery::from(change))?,
                bytes,
            )
            .await?;
        let WorkflowDetail {
            workflow,
            mut denied,
            ..
        } = answer.insert(deployed).parse()?;
        // The plugins that come with a file are part of it.
        denied
            .start
            .retain(|it| keeps_start && bundled.contains(it));
        if !denied.start.is_empty() {
            let start = Some([workflow.grants.start, std::mem::take(&mut denied.start)].concat());
            let change = GrantChange {
                start,
                ..GrantChange::default()
            };
            answer = Some(
                client
                    .put(&["workflows", name.as_str(), "grants"], &change)
                    .await?,
            );
        }
        if position != own {
            for grant in denied.flags() {
                client.note(format_args!(
                    "{name} asks for {grant}, which `hibernal workflows grant` gives"
                ));
            }
        }
        bundled.push(NamePattern::from(&name));
    }
    let answer = answer.expect("its own is last");
    drop(progress);
    client.print(&answer, show)
}

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List workflows
    List,
    /// Show a workflow: its versions, its triggers, and the events to send it
    Show { name: Name },
    /// Change what its runs may do, its parked ones too
    Grant {
        name: Name,
        #[command(flatten)]
        grants: Changing,
    },
    /// Start no new runs. Those in progress go on
    Pause { name: Name },
    /// Start nothing and resume nothing. Parked runs are kept
    Disable { name: Name },
    /// Undo a pause or a disable
    Enable { name: Name },
    /// Start new runs on an earlier version
    Rollback {
        name: Name,
        /// The start of its digest [default: the one before the present one]
        version: Option<String>,
    },
    /// Delete a workflow. Its runs finish on the versions they are on
    Delete { name: Name },
}

pub async fn workflows(
    Args {
        command,
        connection,
    }: Args,
) -> Result<()> {
    let client = connection.open().await?;
    let switch = async |name: Name, state| {
        client
            .put(&["workflows", name.as_str(), "state"], &NewState { state })
            .await
    };
    let answer = match command {
        Command::List => {
            let all: Vec<Workflow> = client.list("workflows", (), usize::MAX).await?;
            return client.print_list(&all, ["WORKFLOW", "STATE", "VERSION", "GRANTS"], |it| {
                [
                    it.name.to_string(),
                    it.state.to_string(),
                    format!("{:.12}", it.version),
                    it.grants.flags().join(" "),
                ]
            });
        }
        Command::Delete { name } => return client.delete(&["workflows", name.as_str()]).await,
        Command::Show { name } => client.get(&["workflows", name.as_str()]).await?,
        Command::Grant { name, grants } => {
            client
                .put(&["workflows", name.as_str(), "grants"], &grants.change())
                .await?
        }
        Command::Pause { name } => switch(name, Switch::Paused).await?,
        Command::Disable { name } => switch(name, Switch::Disabled).await?,
        Command::Enable { name } => switch(name, Switch::Active).await?,
        Command::Rollback { name, version } => {
            client
                .post(
                    &["workflows", name.as_str(), "rollback"],
                    &Rollback { version },
                )
                .await?
        }
    };
    client.print(&answer, show)
}

fn show(detail: WorkflowDetail) -> Result<()> {
    let WorkflowDetail {
        workflow,
        versions,
        asks,
        denied,
        webhook_url,
        schedules,
        events,
    } = detail;
    let versions = versions.iter().map(|it| {
        let mark = if it.version == workflow.version {
            ", current"
        } else {
            ""
        };
        format!("{:.12} (deployed {}{mark})", it.version, it.deployed_at)
    });
    let schedules = schedules.iter().map(|it| {
        let error = it
            .last_error
            .as_ref()
            .map(|error| format!("\n  last time: {error}"));
        format!(
            "{}, next at {}{}",
            it.trigger,
            it.next_at,
            error.unwrap_or_default()
        )
    });
    let events = events.iter().map(|it| {
        let key = it.key.iter().map(|key| format!("\n  key: {key}"));
        let fields = it
            .fields
            .iter()
            .map(|(name, kind)| format!("\n  {name}: {}", String::from(*kind)));
        format!(
            "{} {} runs{}\n  {}",
            it.name,
            it.effects.join(" and "),
            key.chain(fields).collect::<String>(),
            it.sample
        )
    });
    let lines =
        |lines: &mut dyn Iterator<Item = String>| Some(lines.collect::<Vec<_>>().join("\n"));
    Ok(terminal::fields([
        ("workflow", Some(workflow.name.to_string())),
        ("state", Some(workflow.state.to_string())),
        ("versions", lines(&mut { versions })),
        ("asks for", Some(asks.flags().join(" "))),
        ("granted", Some(workflow.grants.flags().join(" "))),
        ("not granted", Some(denied.flags().join(" "))),
        ("webhook", webhook_url),
        ("schedules", lines(&mut { schedules })),
        ("events", lines(&mut { events })),
    ])?)
}
