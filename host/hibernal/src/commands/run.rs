//! `hibernal run`: deploys a step, starts or finds its run, and is that run's node until it ends.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use chrono::TimeDelta;
use hibernal_engine::{
    Clock, Deployed, Engine, Grants, HostPattern, Limits, Name, Node, NodeConfig, Park, RunKey,
    Scope, SkippingClock, Start, Started, Stream, TenantId, Update,
};
use indicatif::HumanBytes;
use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::plugin;
use crate::options::{self, Storage};
use crate::progress::Progress;
use crate::terminal;

/// An instance stays in memory through a wait shorter than this.
const KEEP_WARM: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// A component, or a plugin's folder, which is built first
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
    /// Let the step make HTTP requests to example.com, *.example.com or example.com:8443
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    allow_http: Vec<HostPattern>,
    /// Fail the run if it has not ended after this long
    #[arg(long, value_name = "DURATION", value_parser = hibernal_when::duration)]
    deadline: Option<TimeDelta>,
    /// How long the step may compute between two waits
    #[arg(long, value_name = "DURATION", value_parser = hibernal_when::duration)]
    #[arg(default_value = format!("{}s", Limits::default().cpu.as_secs()))]
    max_cpu: TimeDelta,
    /// How much memory the step may have
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory_bytes >> 20)]
    max_memory: usize,
    #[command(flatten)]
    storage: Storage,
}

pub async fn run(args: Args) -> Result<()> {
    let input = args
        .input
        .as_ref()
        .map(|input| options::json(input, "the input"))
        .transpose()?;
    let component = plugin::component(&args.path)?;
    let mut config = args.storage.config()?;
    if args.skip_time {
        config.clock = Arc::new(SkippingClock::default());
    }
    let clock = config.clock.clone();
    let engine = Engine::open(config).await?;

    let progress = Progress::default();
    let compiling = || progress.stage("compiling the component, which is done once");
    let deployed = engine
        .deploy(
            TenantId::DEFAULT,
            default_name(&args.path),
            component.into(),
            compiling,
        )
        .await?;
    drop(progress);
    let grants = Grants {
        http: args.allow_http,
    };
    for host in deployed
        .manifest
        .asks
        .http
        .iter()
        .filter(|host| !grants.covers(host))
    {
        terminal::note(format_args!(
            "{} asks for HTTP to {host}, which is denied; --allow-http '{host}' grants it",
            deployed.name
        ));
    }

    let start = Start {
        workflow: deployed.name.clone(),
        id: args.id,
        input,
        deadline: args.deadline,
    };
    let started = engine.start(TenantId::DEFAULT, start).await?;
    introduce(&started, &deployed, &*clock);
    let config = NodeConfig {
        scope: Scope::Run(started.run.clone()),
        grants,
        limits: Limits {
            memory_bytes: args.max_memory.saturating_mul(1 << 20),
            cpu: args.max_cpu.to_std()?,
        },
        keep_warm: if args.skip_time {
            Duration::ZERO
        } else {
            KEEP_WARM
        },
    };
    let mut follower = Follower {
        engine: &engine,
        run: &started.run,
        printed: 0,
        mid_line: false,
    };
    follower.print_journal(i64::MAX).await?;
    let (node, updates) = Node::start(engine.clone(), config).await?;
    follower.follow(updates).await?;
    node.finish().await;
    let ended = engine.run(&started.run).await?;
    engine.close().await;

    if let Some(failure) = ended.run.failure {
        let trace = failure
            .trace
            .iter()
            .flat_map(|trace| trace.lines())
            .map(|line| format!("\n    {line}"));
        let message = format!(
            "run {} failed: {}{}",
            ended.run.id,
            failure.message,
            trace.collect::<String>()
        );
        return Err(failure.code.error(message).into());
    }
    Ok(ended
        .result
        .map_or(Ok(()), |result| terminal::line(result.as_str()))?)
}

/// The file's or folder's name, as far as that is a name.
fn default_name(path: &Path) -> Name {
    let path = std::path::absolute(path).unwrap_or_default();
    let name = if path.is_dir() {
        path.file_name()
    } else {
        path.file_stem()
    };
    name.and_then(|name| name.to_str()?.parse().ok())
        .unwrap_or_else(|| "step".parse().expect("it is a name"))
}

fn introduce(Started { run, existing }: &Started, deployed: &Deployed, clock: &dyn Clock) {
    let Some(existing) = existing else {
        return terminal::note(format_args!("run {} of {} started", run.id, deployed.name));
    };
    // It may have been run with skipped time before, and a clock that skips need not go back.
    clock.idle_until(existing.updated_at);
    let waiting_for = terminal::waiting_for(&existing.waiting_for, clock.now());
    let separator = if waiting_for.is_empty() { "" } else { ": " };
    terminal::note(format_args!(
        "run {} found, {}{separator}{waiting_for}",
        run.id, existing.status
    ));
    if existing.version != deployed.version && !existing.status.has_ended() {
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
        // If it has ended by now, its updates may have come first.
        let mut ended =
            self.engine.run(self.run).await?.run.status.has_ended() && updates.is_empty();
        while !ended {
            match updates.recv().await {
                Ok(Update::Advanced {
                    status,
                    last_entry,
                    park,
                    ..
                }) => {
                    self.print_journal(last_entry).await?;
                    park.iter().for_each(|park| self.note(&describe(park)));
                    ended = status.has_ended();
                }
                Ok(Update::Trouble(error)) => {
                    return Err(error).context(format!(
                        "run {0} is safe as of its last wait, and --id {0} goes on with it",
                        self.run.id
                    ));
                }
                // Only some notes of parks are lost. The journal is read from the database.
                Err(RecvError::Lagged(_)) => {}
                Err(closed) => return Err(closed.into()),
            }
        }
        self.print_journal(i64::MAX).await?;
        self.note("");
        Ok(())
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
                    level => self.note(&format!("{level}: {text}\n")),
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
