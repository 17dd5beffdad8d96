//! `hibernal test`, and `hibernal schema`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hibernal_engine::{Name, Rehearsal, Scenario, Verdict, WorkflowFile};

use super::programs::{self, is_yaml};
use crate::progress::Progress;
use crate::terminal;

const SHOWN_OF_TIMELINE: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Workflow files, components, plugins' folders, or their files of scenarios
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// [default: NAME.test.yaml beside a file, and every *.test.yaml in a folder]
    #[arg(long, value_name = "FILE")]
    scenarios: Option<PathBuf>,
    /// Only the scenarios that have this text in their names
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Fail if there is a matched or timeout path that no scenario took
    #[arg(long)]
    all_paths: bool,
    /// Print the whole timeline of every scenario
    #[arg(long, short)]
    verbose: bool,
}

#[derive(clap::Args)]
pub struct SchemaArgs {
    /// That of a file of scenarios
    #[arg(long)]
    scenarios: bool,
}

pub fn schema(args: &SchemaArgs) -> Result<()> {
    let schema = if args.scenarios {
        Scenario::schema()
    } else {
        WorkflowFile::schema()
    };
    Ok(terminal::line(format_args!("{schema:#}"))?)
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    untaken: usize,
}

pub async fn test(args: Args) -> Result<()> {
    let mut tally = Tally::default();
    for path in &args.paths {
        let subject = subject(path)?;
        let files = match &args.scenarios {
            Some(file) => vec![file.clone()],
            None if subject != *path && !path.is_dir() => vec![path.clone()],
            None => scenario_files(&subject)?,
        };
        test_one(&subject, &files, &args, &mut tally).await?;
    }
    let Tally {
        passed,
        failed,
        untaken,
    } = tally;
    terminal::line(format_args!(
        "{passed} passed, {failed} failed, {} not taken",
        counted(untaken, "path")
    ))?;
    ensure!(passed + failed > 0, "no scenario has that in its name");
    ensure!(failed == 0, "not every scenario passed");
    ensure!(untaken == 0 || !args.all_paths, "not every path was taken");
    Ok(())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn is_scenarios(path: &Path) -> bool {
    is_yaml(path)
        && path
            .with_extension("")
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("test"))
}

/// What is tested. For `NAME.test.yaml` that is the `NAME` beside it, or else its folder.
fn subject(path: &Path) -> Result<PathBuf> {
    ensure!(path.exists(), "there is nothing at {}", path.display());
    if path.is_dir() {
        // One that holds a workflow file is no plugin's folder.
        return match &scenario_files(path)?[..] {
            [only] => subject(only),
            _ => Ok(path.to_owned()),
        };
    }
    if !is_scenarios(path) {
        return Ok(path.to_owned());
    }
    let beside =
        ["yaml", "yml", "wasm"].map(|extension| path.with_extension("").with_extension(extension));
    let folder = path
        .parent()
        .filter(|it| !it.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    Ok(beside
        .into_iter()
        .find(|it| it.exists())
        .unwrap_or(folder.to_owned()))
}

fn scenario_files(subject: &Path) -> Result<Vec<PathBuf>> {
    let mut files = match subject.is_dir() {
        true => (subject.read_dir()?.map(|entry| Ok(entry?.path()))).collect::<Result<_>>()?,
        false => {
            Vec::from(["test.yaml", "test.yml"].map(|extension| subject.with_extension(extension)))
        }
    };
    files.retain(|file| file.exists() && is_scenarios(file));
    files.sort();
    Ok(files)
}

async fn test_one(subject: &Path, files: &[PathBuf], args: &Args, tally: &mut Tally) -> Result<()> {
    if files.is_empty() {
        let wanted = if subject.is_dir() {
            subject.join("NAME.test.yaml")
        } else {
            subject.with_extension("test.yaml")
        };
        bail!(
            "{} has no scenarios; write them in {}",
            subject.display(),
            wanted.display()
        );
    }
    let mut scenarios = Vec::new();
    for file in files {
        let read = Scenario::read_all(&programs::read_yaml(file)?)
            .map_err(|it| it.in_file(file.display()))?;
        let is_wanted =
            |it: &Scenario| args.only.as_ref().is_none_or(|text| it.name.contains(text));
        scenarios.extend(
            read.into_iter()
                .filter(is_wanted)
                .map(|scenario| (file, scenario)),
        );
    }
    let programs = programs::load(subject, None, async || Ok(Vec::new())).await?;
    let name = &programs.last().expect("its own is last").name.clone();
    let (progress, compiled) = (
        Progress::default(),
        hibernal_toolchains::cache_folder()?.join("compiled"),
    );
    let compiling = |name: &Name| progress.stage(&format!("loading {name}"));
    let programs = programs.into_iter().map(|it| (it.name, it.bytes)).collect();
    let mut rehearsal = Rehearsal::new(programs, &compiled, compiling).await?;
    drop(progress);
    for (file, scenario) in scenarios {
        let (began, place) = (
            std::time::Instant::now(),
            format!("{}:{}", file.display(), scenario.line),
        );
        let Verdict {
            problems,
            took,
            parks,
            timeline,
        } = rehearsal
            .play(name, &scenario)
            .await
            .context(place.clone())?;
        let (word, count, shown) = match problems.is_empty() {
            true => ("ok  ", &mut tally.passed, 0),
            false => ("FAIL", &mut tally.failed, SHOWN_OF_TIMELINE),
        };
        *count += 1;
        let (took, millis) = (
            hibernal_when::format_duration(
                chrono::TimeDelta::milliseconds(took.as_millis() as i64),
            ),
            began.elapsed().as_millis(),
        );
        let mut lines = vec![format!(
            "{word} {name}: {} ({took} and {}, in {millis} ms)",
            scenario.name,
            counted(parks as usize, "park")
        )];
        lines.extend(
            problems
                .iter()
                .map(|problem| format!("  {place}: {problem}")),
        );
        let skipped = if args.verbose {
            0
        } else {
            timeline.len().saturating_sub(shown)
        };
        lines.extend(
            timeline
                .iter()
                .skip(skipped)
                .map(|line| format!("    {line}")),
        );
        terminal::line(lines.join("\n"))?;
    }
    let sources = match is_yaml(subject) {
        true => programs::sources(subject, None, async || Ok(Vec::new())).await?,
        false => Vec::new(),
    };
    for untaken in rehearsal.untaken() {
        tally.untaken += 1;
        let path = sources
            .iter()
            .find(|it| it.name == untaken.workflow)
            .map_or(subject, |it| &it.path);
        let line = untaken
            .line
            .map(|line| format!(":{line}"))
            .unwrap_or_default();
        terminal::line(format_args!(
            "{}{line}: no scenario took the {} path of {}",
            path.display(),
            untaken.how,
            untaken.what
        ))?;
    }
    Ok(())
}
