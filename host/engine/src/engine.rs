//! The operations on one database. The CLI and any other interface are thin faces of these.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use chrono::TimeDelta;
use chrono_tz::Tz;
use hibernal_snapshot::Settings;

use crate::data_dir::DataDir;
use crate::keys::{Keys, Sealed};
use crate::node::{GUEST_STACK_BYTES, Waker};
use crate::plugin::{Plugins, manifest_of};
use crate::store::{InsertRun, PointWorkflow, SendSignal, SetZone, Store};
use crate::{
    Clock, Code, Entry, Json, Manifest, Name, Result, Run, RunDetail, RunFilter, RunKey,
    SystemClock, TenantId, guest,
};

pub struct Config {
    pub data: PathBuf,
    /// A PostgreSQL URL. Without one, SQLite in the data folder is used.
    pub database: Option<String>,
    pub clock: Arc<dyn Clock>,
}

impl Config {
    pub fn new(data: impl Into<PathBuf>) -> Self {
        Self {
            data: data.into(),
            database: None,
            clock: Arc::new(SystemClock),
        }
    }
}

pub struct Engine {
    pub(crate) data: DataDir,
    pub(crate) store: Store,
    pub(crate) keys: Arc<Keys>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) plugins: Plugins,
    /// This process's node, if it has one.
    pub(crate) waker: Mutex<Option<Waker>>,
}

pub struct Deployed {
    pub name: Name,
    pub version: String,
    pub manifest: Manifest,
}

pub struct Start {
    pub workflow: Name,
    /// Starting again with the same id, workflow and input finds the run that is there.
    pub id: Option<Name>,
    pub input: Option<Json>,
    /// In place of the manifest's.
    pub deadline: Option<TimeDelta>,
}

pub struct Started {
    pub run: RunKey,
    /// The run as it was found, if it had been started before.
    pub existing: Option<Run>,
}

impl Engine {
    pub async fn open(config: Config) -> Result<Arc<Self>> {
        let data = DataDir::open(&config.data)?;
        let setup = data.lock_for_setup().await?;
        let store = Store::open(config.database.as_deref(), &data.sqlite_file()).await?;
        let keys = Arc::new(matching_keys(&data, &store).await?);
        drop(setup);
        let settings = Settings {
            cache: Some(data.compiled_code()),
            stack_bytes: GUEST_STACK_BYTES,
            ..Settings::default()
        };
        Ok(Arc::new(Self {
            plugins: Plugins::new(store.clone(), settings),
            clock: config.clock,
            waker: Mutex::default(),
            data,
            store,
            keys,
        }))
    }

    /// Lets SQLite fold its log into the database file. Nothing is lost without it.
    pub async fn close(&self) {
        self.store.close().await;
    }

    /// Makes a component the newest version of a workflow, whose name is its manifest's or
    /// else `default_name`. Runs in progress stay on theirs. `compiling` is called before any long work.
    pub async fn deploy(
        &self,
        tenant: TenantId,
        default_name: Name,
        component: Arc<[u8]>,
        compiling: impl FnOnce(),
    ) -> Result<Deployed> {
        let manifest = Manifest::parse(manifest_of(&component))?;
        let name = manifest.name.clone().unwrap_or(default_name);
        let program = self.plugins.add(tenant, component, compiling).await?;
        self.store
            .write(PointWorkflow {
                tenant,
                name: name.clone(),
                program,
            })
            .await?;
        Ok(Deployed {
            name,
            version: hex::encode(program),
            manifest,
        })
    }

    pub async fn start(&self, tenant: TenantId, start: Start) -> Result<Started> {
        let Start {
            workflow,
            id,
            input,
            deadline,
        } = start;
        let (program, manifest) = (self.store.workflow(tenant, &workflow).await?)
            .ok_or_else(|| Code::NotFound.error(format!("there is no workflow {workflow}")))?;
        let now = self.clock.now();
        let deadline = deadline.or(Manifest::parse(&manifest)?.deadline);
        let run = RunKey {
            tenant,
            id: id.unwrap_or_else(Name::random),
        };
        let insert = InsertRun {
            run: run.clone(),
            workflow: workflow.clone(),
            program,
            input: input.clone(),
            deadline: deadline
                .map(|length| now.limit_after(length, "a deadline"))
                .transpose()?,
            now,
        };
        if self.store.write(insert).await? {
            self.wake(&run);
            return Ok(Started {
                run,
                existing: None,
            });
        }
        let found = self.run(&run).await?;
        let conflict = |what: String| {
            Err(Code::Conflict.error(format!("run {} exists already, {what}", run.id)))
        };
        if found.run.workflow != workflow {
            return conflict(format!("as a run of {}", found.run.workflow));
        }
        // A handover replaces the input.
        if input.is_some() && found.input != input && found.run.handovers == 0 {
            return conflict("with another input".into());
        }
        Ok(Started {
            run,
            existing: Some(found.run),
        })
    }

    /// Returns once the signal is stored. The run takes it when it waits for one of that name.
    pub async fn signal(&self, run: &RunKey, name: &Name, payload: &Json) -> Result<()> {
        let topic = guest::signal_topic(name);
        let signal = SendSignal {
            run: run.clone(),
            payload: self.keys.seal(
                run,
                Sealed::Message { topic: &topic },
                payload.as_str().as_bytes(),
            ),
            topic,
            now: self.clock.now(),
        };
        self.store.write(signal).await??;
        self.wake(run);
        Ok(())
    }

    pub async fn run(&self, run: &RunKey) -> Result<RunDetail> {
        self.store.run(run).await?.ok_or_else(|| run.not_found())
    }

    pub async fn runs(&self, tenant: TenantId, filter: &RunFilter) -> Result<Vec<Run>> {
        self.store.runs(tenant, filter).await
    }

    /// The next few things that a run printed or logged, with their numbers, which are in `(after, up_to]`.
    pub async fn journal(&self, run: &RunKey, after: i64, up_to: i64) -> Result<Vec<(i64, Entry)>> {
        self.store.journal(run, after, up_to).await
    }

    pub async fn zone(&self, tenant: TenantId) -> Result<Tz> {
        self.store.zone(tenant).await
    }

    /// Waits that have begun keep their targets.
    pub async fn set_zone(&self, tenant: TenantId, zone: Tz) -> Result<()> {
        self.store.write(SetZone(tenant, zone)).await
    }

    /// Has whichever node advances this run look at it.
    pub(crate) fn wake(&self, run: &RunKey) {
        let waker = self.waker.lock().expect("no panic holds this lock").clone();
        if !waker.is_some_and(|waker| waker.wake(run)) {
            self.data.ring(run);
        }
    }
}

/// A key is made only for a database that has never had one.
async fn matching_keys(data: &DataDir, store: &Store) -> Result<Keys> {
    let mut expected = store.key_fingerprint().await?;
    let refuse = |problem| {
        let path = data.key_file();
        Code::WrongKey.error(format!(
            "{} {problem}. The database's runs are encrypted, and open only with the key that it was made with",
            path.display()
        ))
    };
    let keys = Keys::new(&match (data.read_key()?, &expected) {
        (Some(key), _) => key,
        (None, None) => data.make_key()?,
        (None, Some(_)) => return Err(refuse("is missing")),
    });
    if expected.is_none() {
        expected = store.adopt_key(keys.fingerprint()).await?;
    }
    if expected.as_deref() != Some(keys.fingerprint()) {
        return Err(refuse("is not this database's key"));
    }
    Ok(keys)
}
