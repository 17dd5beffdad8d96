use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hibernal_engine::{Clock, Name, Run, RunDetail, RunFilter, Status, SystemClock, TenantId};
use indicatif::HumanBytes;
use strum::VariantNames;

use crate::options::{self, Storage};
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List runs, newest first
    List {
        #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(Status::VARIANTS).try_map(|s| s.parse::<Status>()))]
        status: Option<Status>,
        #[arg(long)]
        workflow: Option<Name>,
        #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
        limit: u32,
        #[command(flatten)]
        common: Common,
    },
    /// Show one run: what it waits for, or how it ended
    Show {
        run: Name,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
pub struct Common {
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    storage: Storage,
}

impl Common {
    fn print<T: serde::Serialize>(
        &self,
        value: &T,
        for_people: fn(&T) -> std::io::Result<()>,
    ) -> Result<()> {
        Ok(if self.json {
            terminal::line(serde_json::to_string(value)?)
        } else {
            for_people(value)
        }?)
    }
}

pub async fn runs(command: Command) -> Result<()> {
    match command {
        Command::List {
            status,
            workflow,
            limit,
            common,
        } => {
            let engine = common.storage.open_existing().await?;
            let runs = engine
                .runs(
                    TenantId::DEFAULT,
                    &RunFilter {
                        status,
                        workflow,
                        limit,
                    },
                )
                .await?;
            common.print(&runs, |runs| list(runs))
        }
        Command::Show { run, common } => {
            let engine = common.storage.open_existing().await?;
            common.print(&engine.run(&options::run_key(run)).await?, show)
        }
    }
}

fn waiting_for(run: &Run) -> String {
    terminal::waiting_for(&run.waiting_for, SystemClock.now())
}

fn list(runs: &[Run]) -> std::io::Result<()> {
    let header = ["RUN", "WORKFLOW", "STATUS", "STARTED", "WAITING FOR"].map(String::from);
    let row = |run: &Run| {
        [
            run.id.to_string(),
            run.workflow.to_string(),
            run.status.to_string(),
            run.started_at.to_string(),
            waiting_for(run),
        ]
    };
    terminal::table(
        &[header]
            .into_iter()
            .chain(runs.iter().map(row))
            .collect::<Vec<_>>(),
    )
}

fn show(
    RunDetail {
        run,
        input,
        result,
        snapshot_bytes,
    }: &RunDetail,
) -> std::io::Result<()> {
    let failure = run.failure.as_ref();
    let fields = [
        ("run", Some(run.id.to_string())),
        (
            "workflow",
            Some(format!("{} (version {:.12})", run.workflow, run.version)),
        ),
        ("status", Some(run.status.to_string())),
        (
            "waiting for",
            Some(waiting_for(run)).filter(|text| !text.is_empty()),
        ),
        ("deadline", run.deadline.map(|time| time.to_string())),
        ("started", Some(run.started_at.to_string())),
        ("updated", Some(run.updated_at.to_string())),
        ("parks", Some(run.parks.to_string())),
        (
            "handovers",
            (run.handovers > 0).then(|| run.handovers.to_string()),
        ),
        (
            "snapshot",
            (*snapshot_bytes > 0).then(|| HumanBytes(snapshot_bytes.cast_unsigned()).to_string()),
        ),
        ("input", input.as_ref().map(|json| json.as_str().to_owned())),
        (
            "result",
            result.as_ref().map(|json| json.as_str().to_owned()),
        ),
        (
            "failure",
            failure.map(|failure| format!("[{}] {}", failure.code, failure.message)),
        ),
        ("trace", failure.and_then(|failure| failure.trace.clone())),
    ];
    let mut rows = Vec::new();
    for (name, value) in fields {
        let names = [name].into_iter().chain(std::iter::repeat(""));
        rows.extend(
            names
                .zip(value.iter().flat_map(|value| value.lines()))
                .map(|(name, line)| [name.into(), line.into()]),
        );
    }
    terminal::table(&rows)
}
