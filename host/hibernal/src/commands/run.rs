//! `hibernal run`: deploys a step, starts or finds its run, and is that run's node until it ends.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hibernal_engine::{
    Clock, Deploy, Engine, Label, Name, Node, NodeConfig, Overlap, Park, Run, RunKey, Scope,
    SkippingClock, Start, StartOutcome, Status, Stream, TenantId, Update,
};
use indicatif::HumanBytes;
use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::grants::Allowing;
use super::programs::{self, Program};
use super::runs;
use crate::options::{self, Hosting, Storage};
use crate::progress::Progress;
use crate::terminal;

/// An instance stays in memory through a wait shorter than this.
const KEEP_WARM: Duration = Duration::from_millis(500);
/// Another process can end the run too, which no update tells of.
const LOOK_EVERY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// A workflow file, a component, or a plugin's folder, which is built first
    path: PathBuf,
    /// JSON, @FILE, or @- for stdin. A command reads it on its stdin
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    input: Option<String>,
    /// Names the run. The same id again goes on with that run, wherever it had got to
    #[arg(long)]
    id: Option<Name>,
    /// Jump the clock to each timer. The instance is still saved, dropped and restored every time
    #[arg(long)]
    skip_time: bool,
    /// The business key, by which events find the run
    #[arg(long)]
    key: Option<Label>,
    /// Fail the run if it has not ended after this long
    #[arg(long, value_name = "DURATION")]
    deadline: Option<String>,
    #[command(flatten)]
    hosting: Hosting,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    allowing: Allowing,
}

pub async fn run(args: Args) -> Result<()> {
    let input = args
        .input
        .as_ref()
        .map(|input| options::json(input, "the input"))
        .transpose()?;
    let deployed = async || {
        let engine = Engine::open(args.storage.config()?).await?;
        let all = engine.workflows(TenantId::DEFAULT, "", u32::MAX).await?;
        Ok(all.into_iter().map(|it| it.name).collect())
    };
    let mut programs = programs::load(&args.path, None, deployed).await?;
    let Program {
        name,
        bytes: component,
    } = programs.pop().expect("its own is last");
    let mut config = args.hosting.config(&args.storage)?;
    if args.skip_time {
        config.clock = Arc::new(SkippingClock::default());
    }
    let (clock, run) = (
        config.clock.clone(),
        TenantId::DEFAULT.run(args.id.unwrap_or_else(Name::random)),
    );
    let (engine, mut grants) = (Engine::open(config).await?, args.allowing.grants());
    // The plugins that come with a file are part of it.
    grants
        .start
        .extend(programs.iter().map(|it| (&it.name).into()));
    let config = NodeConfig {
        grants: grants.clone(),
        keep_warm: if args.skip_time {
            Duration::ZERO
        } else {
            KEEP_WARM
        },
        ..args.hosting.node_config(Scope::Run(run.clone()))?
    };
    // First, so that nothing is deployed under a server that is using this folder.
    let claimed = Node::claim(engine.clone(), config).await?;

    let progress = Progress::default();
    for Program { name, bytes } in programs {
        let stage = format!("compiling {name}, which is done once");
        let deploy = Deploy {
            name,
            component: bytes.into(),
            grants: None,
        };
        engine
            .deploy(run.tenant, deploy, || progress.stage(&stage))
            .await?;
    }
    let deploy = Deploy {
        name: name.clone(),
        component: component.into(),
        grants: None,
    };
    let deployed = engine
        .deploy(run.tenant, deploy, || {
            progress.stage("compiling the component, which is done once")
        })
        .await?;
    drop(progress);
    for grant in deployed.denied.beyond(&grants).flags() {
        terminal::note(format_args!(
            "{name} asks for {grant}, which is not granted"
        ));
    }
    let start = Start {
        id: Some(run.id.clone()),
        input,
        key: args.key,
        deadline: args.deadline,
        // Another run of the key would not be this process's to advance.
        overlap: Some(Overlap::Allow),
        ..Start::new(name.clone())
    };
    match engine.start(run.tenant, start, None).await?.outcome {
        StartOutcome::Found => note_found(
            &engine.run(&run).await?.run,
            &deployed.workflow.version,
            &*clock,
        ),
        _ => terminal::note(format_args!("run {} of {name} started", run.id)),
    }

    let mut follower = Follower {
        engine: &engine,
        run: &run,
        printed: 0,
        mid_line: false,
    };
    follower.print_journal(i64::MAX).await?;
    let (node, updates) = claimed.start().await?;
    follower.follow(updates).await?;
    node.finish().await;
    let ended = engine.run(&run).await?;
    engine.close().await;
    runs::succeeded(&ended.run)?;
    Ok(ended
        .result
        .map_or(Ok(()), |result| terminal::line(result.as_str()))?)
}

fn note_found(run: &Run, deployed_version: &str, clock: &dyn Clock) {
    // It may have been run with skipped time before, and a clock that skips need not go back.
    clock.idle_until(run.updated_at);
    let waiting_for = terminal::waiting_for(&run.waiting_for, clock.now());
    let separator = if waiting_for.is_empty() { "" } else { ": " };
    terminal::note(format_args!(
        "run {} found, {}{separator}{waiting_for}",
        run.id, run.status
    ));
    if run.version != deployed_version && !run.status.has_ended() {
        terminal::note("it stays on the code that it started with, until it hands over");
    }
}

/// Prints what a run has committed, from its start.
struct Follower<'a> {
    engine: &'a Engine,
    run: &'a RunKey,
    printed: i64,
    mid_line: bool,
}

impl Follower<'_> {
    async fn follow(&mut self, mut updates: Receiver<Update>) -> Result<()> {
        let mut ended = self.status().await?.has_ended() && updates.is_empty();
        while !ended {
            match tokio::time::timeout(LOOK_EVERY, updates.recv()).await {
                Ok(Ok(Update::Advanced {
                    run,
                    status,
                    last_entry,
                    park,
                })) if run == *self.run => {
                    self.print_journal(last_entry).await?;
                    park.iter().for_each(|park| self.note(&describe(park)));
                    ended = status.has_ended();
                }
                Ok(Ok(Update::Trouble(error))) => {
                    return Err(error).context(format!(
                        "run {0} is safe as of its last wait, and --id {0} goes on with it",
                        self.run.id
                    ));
                }
                Ok(Err(closed @ RecvError::Closed)) => return Err(closed.into()),
                // A child's. If some were missed, only notes of parks are lost: the journal is read from the database.
                Ok(Ok(Update::Advanced { .. }) | Err(RecvError::Lagged(_))) | Err(_) => {
                    ended = self.status().await?.has_ended() && updates.is_empty();
                }
            }
        }
        self.print_journal(i64::MAX).await?;
        self.note("");
        Ok(())
    }

    async fn status(&self) -> Result<Status> {
        Ok(self.engine.status(self.run).await?)
    }

    async fn print_journal(&mut self, up_to: i64) -> Result<()> {
        while self.printed < up_to {
            let entries = self.engine.journal(self.run, self.printed, up_to).await?;
            let Some(&(last, _)) = entries.last() else {
                break;
            };
            self.printed = last;
            for (_, entry) in entries {
                let text = String::from_utf8_lossy(&entry.bytes);
                match entry.stream {
                    Stream::Output => terminal::output(&entry.bytes)?,
                    Stream::Printed => {
                        terminal::aside(&text);
                        self.mid_line = !text.ends_with('\n');
                    }
                    level if level.is_from_guest() => self.note(&format!("{level}: {text}\n")),
                    Stream::Unmatched | Stream::Attempt | Stream::Control => {
                        self.note(&format!("{text}\n"))
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Starts on a line of its own.
    fn note(&mut self, text: &str) {
        let line_end = if std::mem::take(&mut self.mid_line) {
            "\n"
        } else {
            ""
        };
        terminal::aside(&format!("{line_end}{text}"));
    }
}

fn describe(park: &Park) -> String {
    format!(
        "parked: {}; saved {}{}\n",
        terminal::waiting_for(&park.waiting_for, park.at),
        HumanBytes(park.written_bytes as u64),
        if park.kept_warm {
            ""
        } else {
            ", and dropped the instance from memory"
        }
    )
}
