//! `runs wake`, `cancel`, `halt` and `retry`.

use anyhow::{Result, ensure};
use hibernal_engine::{Acted, Action, Name, RunFilter};

use super::runs::Filter;
use crate::api::runs::Bulk;
use crate::client::Client;
use crate::terminal;

#[derive(clap::Args)]
pub struct Selection {
    /// One run. Or give a filter, or --all
    #[arg(conflicts_with_all = ["Filter", "all"], required_unless_present_any = ["Filter", "all"])]
    run: Option<Name>,
    /// The run's descendants, and not the run itself
    #[arg(long, requires = "run")]
    descendants: bool,
    #[command(flatten)]
    filter: Filter,
    /// Every run
    #[arg(long, conflicts_with = "Filter")]
    all: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

pub async fn act(client: &Client, action: Action, selection: Selection) -> Result<()> {
    let verb = action.to_string();
    let confirm = |what: String| -> Result<()> {
        if !selection.yes {
            terminal::aside(&format!("{verb} {what}? [y/N] "));
            let answer = std::io::stdin()
                .lines()
                .next()
                .transpose()?
                .unwrap_or_default();
            ensure!(
                matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
                "nothing was changed; --yes goes ahead without asking"
            );
        }
        Ok(())
    };
    let run = match selection.run {
        Some(run) => Some(client.run_id(run).await?),
        None => None,
    };
    let answer = match run {
        Some(run) if !selection.descendants => {
            if action == Action::Halt {
                confirm(format!("run {run} and its children, for good"))?;
            }
            client
                .post(&["runs", run.as_str(), "actions", &verb], &())
                .await?
        }
        ancestor => {
            let filter = RunFilter {
                ancestor,
                ..selection.filter.resolve(client).await?
            };
            let bulk = |dry_run| Bulk {
                filter: filter.clone(),
                dry_run,
            };
            if matches!(action, Action::Cancel | Action::Halt) && !selection.yes {
                let Acted { matched, .. } = client
                    .post(&["actions", &verb], &bulk(true))
                    .await?
                    .parse()?;
                if matched > 0 {
                    confirm(format!("{} and their children", runs(matched)))?;
                }
            }
            client.post(&["actions", &verb], &bulk(false)).await?
        }
    };
    let done = match action {
        Action::Wake => "woke",
        Action::Cancel => "cancelled",
        Action::Halt => "halted",
        Action::Retry | Action::RetryFromStart => "retried",
    };
    client.print(&answer, |acted: Acted| {
        Ok(terminal::line(format_args!(
            "{done} {}",
            runs(acted.changed)
        ))?)
    })
}

fn runs(count: usize) -> String {
    format!("{count} run{}", if count == 1 { "" } else { "s" })
}
