//! The engine as `hibernal run --skip-time` sets it up: on SQLite, with fsync and encryption.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hibernal_engine::{
    Config, Deploy, Engine, Json, Name, Node, NodeConfig, Park, RunDetail, RunKey, Scope,
    SkippingClock, Start, Stream, TenantId, Update,
};
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;

/// How long a parked instance stays in memory.
pub const COLD: Duration = Duration::ZERO;
pub const WARM: Duration = Duration::from_secs(60);

pub struct Host {
    engine: Arc<Engine>,
    clock: Arc<SkippingClock>,
    tokio: Runtime,
    data: TempDir,
    workflow: Option<Name>,
}

/// A slice that ended in a park.
pub struct Slice {
    pub park: Park,
    /// From the commit before it to its own.
    pub wall: Duration,
}

impl Host {
    pub fn new() -> Result<Self> {
        // The system's temporary folder may be in memory, where fsync is free.
        let data = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
        Self::open(data, Arc::default())
    }

    fn open(data: TempDir, clock: Arc<SkippingClock>) -> Result<Self> {
        let tokio = Runtime::new()?;
        let config = Config {
            clock: clock.clone(),
            ..Config::new(data.path())
        };
        Ok(Self {
            engine: tokio.block_on(Engine::open(config))?,
            clock,
            tokio,
            data,
            workflow: None,
        })
    }

    /// Keeps only what is in the data folder.
    pub fn restart(self) -> Result<Self> {
        self.tokio.block_on(self.engine.close());
        Self::open(self.data, self.clock)
    }

    /// Says whether it had to compile.
    pub fn deploy(&mut self, component: &[u8]) -> Result<bool> {
        let (name, mut compiled) = ("measured".parse()?, false);
        let deploy = (self.engine).deploy(
            TenantId::DEFAULT,
            Deploy {
                name,
                component: component.into(),
                grants: None,
            },
            || {
                compiled = true;
            },
        );
        let deployed = self.tokio.block_on(deploy)?;
        self.workflow = Some(deployed.workflow.name);
        Ok(compiled)
    }

    pub fn start(&self, input: &Value) -> Result<RunKey> {
        let start = Start {
            input: Some(Json::parse(&input.to_string(), "the input")?),
            ..Start::new(self.workflow.clone().context("nothing is deployed")?)
        };
        let started = self
            .tokio
            .block_on(self.engine.start(TenantId::DEFAULT, start, None))?;
        Ok(TenantId::DEFAULT.run(started.id))
    }

    /// Gives the run's next `parks`, or fewer if it ends. It may have gone a little further.
    pub fn advance(&self, run: &RunKey, parks: usize, keep_warm: Duration) -> Result<Vec<Slice>> {
        let config = NodeConfig {
            keep_warm,
            ..NodeConfig::new(Scope::Run(run.clone()))
        };
        let slices = self.tokio.block_on(async {
            let (node, mut updates) = Node::claim(self.engine.clone(), config)
                .await?
                .start()
                .await?;
            let (mut slices, mut last) = (Vec::new(), Instant::now());
            while slices.len() < parks {
                match updates.recv().await? {
                    Update::Advanced {
                        park: Some(park), ..
                    } => {
                        let wall = std::mem::replace(&mut last, Instant::now()).elapsed();
                        slices.push(Slice { park, wall });
                    }
                    Update::Advanced { .. } => break,
                    Update::Trouble(error) => bail!(error),
                }
            }
            node.finish().await;
            Ok(slices)
        })?;
        match self.look(run)?.run.failure {
            Some(failure) => bail!("the run failed: {}", failure.message),
            None => Ok(slices),
        }
    }

    pub fn look(&self, run: &RunKey) -> Result<RunDetail> {
        Ok(self.tokio.block_on(self.engine.run(run))?)
    }

    /// Runs to the end, and gives a step's result or what a command printed.
    pub fn output(&self, input: &Value) -> Result<String> {
        let run = self.start(input)?;
        self.advance(&run, usize::MAX, COLD)?;
        if let Some(result) = self.look(&run)?.result {
            return Ok(result.as_str().to_owned());
        }
        let journal = self
            .tokio
            .block_on(self.engine.journal(&run, 0, i64::MAX))?;
        let printed = journal
            .into_iter()
            .filter(|(_, entry)| entry.stream == Stream::Output)
            .flat_map(|(_, entry)| entry.bytes);
        Ok(String::from_utf8(printed.collect())?)
    }
}
