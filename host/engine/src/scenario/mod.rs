//! `hibernal test`: runs on the real engine, in a folder of their own, with a clock that only jumps.
//!
//! There is no scheduler and no network. One slice runs at a time, each from a saved state, and
//! the scenario answers every request and takes every mail.

mod expect;
mod format;
mod play;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use self::play::Play;
use self::world::JumpingClock;
use crate::file::tree::{Arg, Fields};
use crate::file::{read, schema, yaml};
use crate::{Config, Deploy, Engine, Error, Graph, Mistakes, Name, Result, TenantId};

const TENANT: TenantId = TenantId::DEFAULT;

pub struct Scenario {
    pub name: String,
    pub line: usize,
    fields: Fields,
}

impl Scenario {
    pub fn read_all(bytes: &[u8]) -> Result<Vec<Self>, Mistakes> {
        let (root, mut mistakes) = read::read(&yaml::decode(bytes)?, format::FILE)?;
        let list = root.get("scenarios").map_or(&[][..], Arg::items);
        if list.is_empty() && mistakes.count() == 0 {
            mistakes.add(root.at, "there are no scenarios; add one");
        }
        let scenario = |arg: &Arg| {
            let fields = Fields(arg.literal().unwrap_or_default());
            Self {
                name: fields.string("name"),
                line: arg.at.line,
                fields,
            }
        };
        mistakes.or(list.iter().map(scenario).collect())
    }

    pub fn schema() -> serde_json::Value {
        schema::schema("hibernal scenarios", format::FILE)
    }
}

/// A matched or timeout path that no scenario took.
pub struct Untaken {
    pub workflow: Name,
    /// In its file. A component has none.
    pub line: Option<usize>,
    pub what: String,
    pub how: &'static str,
}

/// Deployed workflows, of which each scenario gets a copy.
pub struct Rehearsal {
    deployed: TempDir,
    compiled: PathBuf,
    graphs: BTreeMap<Name, Graph>,
    /// By workflow and step or wait.
    taken: BTreeMap<(Name, String), BTreeSet<&'static str>>,
}

/// How a scenario went.
pub struct Verdict {
    /// Empty if it passed.
    pub problems: Vec<String>,
    /// Of time that was skipped, to the run's end.
    pub took: std::time::Duration,
    pub parks: i64,
    pub timeline: Vec<String>,
}

impl Rehearsal {
    /// `compiled` is a folder in which compiled code is kept from one time to the next.
    pub async fn new(
        programs: Vec<(Name, Vec<u8>)>,
        compiled: &Path,
        compiling: impl Fn(&Name),
    ) -> Result<Self> {
        let mut rehearsal = Self {
            deployed: TempDir::new().map_err(Error::unavailable("make a folder"))?,
            compiled: compiled.to_owned(),
            graphs: BTreeMap::new(),
            taken: BTreeMap::new(),
        };
        let engine = rehearsal
            .open(rehearsal.deployed.path(), Arc::default())
            .await?;
        for (name, bytes) in programs {
            let deploy = Deploy {
                name: name.clone(),
                component: bytes.into(),
                grants: None,
            };
            engine.deploy(TENANT, deploy, || compiling(&name)).await?;
            let graph = engine.graph(TENANT, &name, None).await?;
            for step in graph.steps.iter().filter(|step| step.can_time_out) {
                rehearsal
                    .taken
                    .insert((name.clone(), step.id.clone()), BTreeSet::new());
            }
            rehearsal.graphs.insert(name, graph);
        }
        engine.close().await;
        Ok(rehearsal)
    }

    async fn open(&self, folder: &Path, clock: Arc<JumpingClock>) -> Result<Arc<Engine>> {
        let link = crate::DataDir::open(folder)?.compiled_code();
        (std::fs::create_dir_all(&self.compiled))
            .and_then(|()| std::os::unix::fs::symlink(&self.compiled, link))
            .map_err(Error::unavailable(format!(
                "use {}",
                self.compiled.display()
            )))?;
        Engine::open(Config {
            clock,
            ..Config::new(folder)
        })
        .await
    }

    pub async fn play(&mut self, workflow: &Name, scenario: &Scenario) -> Result<Verdict> {
        let copy = || {
            let folder = TempDir::new()?;
            for entry in std::fs::read_dir(self.deployed.path())? {
                let entry = entry?;
                if entry.file_type()?.is_file() {
                    std::fs::copy(entry.path(), folder.path().join(entry.file_name()))?;
                }
            }
            std::io::Result::Ok(folder)
        };
        let (folder, clock) = (
            copy().map_err(Error::unavailable("copy the workflows"))?,
            Arc::<JumpingClock>::default(),
        );
        let engine = self.open(folder.path(), clock.clone()).await?;
        let mut play = Play::new(engine.clone(), clock, &scenario.fields)?;
        let verdict = match play.through(workflow).await {
            Err(fault) if fault.code.is_fault() => return Err(fault),
            played => play.judge(played.err()).await?,
        };
        for passed in play
            .observer
            .seen()
            .passed
            .iter()
            .filter(|it| matches!(it.how, "matched" | "timeout"))
        {
            self.taken
                .entry((passed.workflow.clone(), passed.what.clone()))
                .or_default()
                .insert(passed.how);
        }
        engine.close().await;
        Ok(verdict)
    }

    /// Of a component, only the waits that some scenario has reached are known.
    pub fn untaken(&self) -> Vec<Untaken> {
        let mut untaken = Vec::new();
        for ((workflow, what), taken) in &self.taken {
            let step = self
                .graphs
                .get(workflow)
                .and_then(|graph| graph.steps.iter().find(|step| step.id == *what));
            untaken.extend(
                ["matched", "timeout"]
                    .into_iter()
                    .filter(|how| !taken.contains(how))
                    .map(|how| Untaken {
                        workflow: workflow.clone(),
                        line: step.map(|step| step.line),
                        what: what.clone(),
                        how,
                    }),
            );
        }
        untaken.sort_by_key(|it| (it.workflow.clone(), it.line));
        untaken
    }
}
