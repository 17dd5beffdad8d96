//! `deploy`, and `workflows`.

use std::path::PathBuf;

use anyhow::Result;
use axum::http::Method;
use hibernal_engine::{Grants, HostPattern, Name, Workflow, WorkflowDetail};

use super::programs::{self, Program};
use crate::api::workflows::{NewState, Rollback, Switch};
use crate::client::Connection;
use crate::progress::Progress;
use crate::terminal;

#[derive(clap::Args)]
pub struct DeployArgs {
    /// A workflow file, a component, or a plugin's folder, which is built first
    path: PathBuf,
    /// [default: the manifest's, or else the file's]
    #[arg(long)]
    name: Option<Name>,
    /// The hosts that its runs may make requests to, in place of those granted before
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    allow_http: Vec<HostPattern>,
    /// Take back all that was granted before
    #[arg(long, conflicts_with = "allow_http")]
    deny_http: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn deploy(args: DeployArgs) -> Result<()> {
    let mut programs = programs::load(&args.path, args.name, async || {
        args.connection.workflow_names().await
    })
    .await?;
    let Program {
        name,
        bytes: component,
    } = programs.pop().expect("its own is last");
    let client = args.connection.open_or_create().await?;
    let grants = (args.deny_http || !args.allow_http.is_empty()).then(|| {
        Grants {
            http: args.allow_http,
        }
        .to_string()
    });
    let progress = Progress::default();
    for Program { name, bytes } in programs {
        progress.stage(&format!("deploying {name}"));
        client
            .send(
                Method::PUT,
                client.to(&["workflows", name.as_str()], ())?,
                bytes,
            )
            .await?;
    }
    progress.stage(&format!("deploying {name}"));
    let answer = client
        .send(
            Method::PUT,
            client.to(&["workflows", name.as_str()], [("allow_http", grants)])?,
            component,
        )
        .await?;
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
            return client.print_list(&all, ["WORKFLOW", "STATE", "VERSION", "HTTP"], |it| {
                [
                    it.name.to_string(),
                    it.state.to_string(),
                    format!("{:.12}", it.version),
                    it.allow_http.join(" "),
                ]
            });
        }
        Command::Delete { name } => return client.delete(&["workflows", name.as_str()]).await,
        Command::Show { name } => client.get(&["workflows", name.as_str()]).await?,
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
        denied_http,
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
    let denied = denied_http
        .iter()
        .map(|host| format!("{host}, which --allow-http '{host}' grants at deploy"));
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
        ("http", Some(workflow.allow_http.join(" "))),
        ("denied", lines(&mut { denied })),
        ("webhook", webhook_url),
        ("schedules", lines(&mut { schedules })),
        ("events", lines(&mut { events })),
    ])?)
}
