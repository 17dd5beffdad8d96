//! Each test runs on SQLite and on PostgreSQL.

mod commit;
#[path = "../../../../../tests/blackbox/harness/database.rs"]
mod database;
mod inbox;
mod journal;
mod migrate;
mod model;
mod writer;

use std::cell::Cell;
use std::sync::OnceLock;

use tempfile::TempDir;

use self::database::Postgres;
use super::*;
use crate::guest::Wait;
use crate::keys::{Key, Keys};
use crate::{DataDir, Json, RunKey, Start, TenantId, Time};

const START: Time = Time(1_000);
const TOPIC: &str = "signal:go";

thread_local! {
    /// A test that minds the time runs on one thread, with its store's writer.
    static NOW: Cell<Time> = const { Cell::new(START) };
}

struct TestClock;

impl Clock for TestClock {
    fn now(&self) -> Time {
        NOW.get()
    }
}

struct Database {
    folder: TempDir,
    postgres: Option<Postgres>,
    hub: OnceLock<Arc<Hub>>,
}

impl Database {
    fn both() -> impl Iterator<Item = Self> {
        Postgres::without_then_with().map(|postgres| Self {
            folder: TempDir::new().unwrap(),
            postgres,
            hub: OnceLock::new(),
        })
    }

    async fn open(&self) -> Result<Store> {
        let url = self.postgres.as_ref().map(|postgres| &*postgres.url);
        let data = DataDir::open(self.folder.path())?;
        let _setup = data.lock_for_setup().await?;
        Store::open(
            url,
            &data.sqlite_file(),
            Arc::new(TestClock),
            self.hub.get_or_init(|| Hub::new(data.clone())).clone(),
        )
        .await
    }

    async fn with_a_run(&self) -> (Store, RunKey) {
        let store = self.open().await.unwrap();
        NOW.set(START);
        let (tenant, digest) = (TenantId::DEFAULT, [1; 32]);
        let program = AddProgram {
            tenant,
            digest,
            source: digest,
            manifest: Vec::new(),
            code: Vec::new(),
        };
        store.write(program).await.unwrap();
        let name = "workflow".parse().unwrap();
        store
            .write(PointWorkflow {
                tenant,
                name,
                program: digest,
                is_rollback: false,
            })
            .await
            .unwrap();
        let run = start(&store, "run").await;
        (store, run)
    }
}

async fn start(store: &Store, id: &str) -> RunKey {
    let run = RunKey {
        tenant: TenantId::DEFAULT,
        id: id.parse().unwrap(),
    };
    let start = Start {
        id: Some(run.id.clone()),
        ..Start::new("workflow".parse().unwrap())
    };
    store
        .write(NewRun::new(run.tenant, start, "by a test"))
        .await
        .unwrap();
    run
}

/// Listening, with no timer.
fn parked() -> Parked {
    Parked {
        wait: Wait {
            listening: true,
            ..Wait::default()
        },
        snapshot: b"saved".into(),
        added: Vec::new(),
        removed: Vec::new(),
    }
}

fn with_pieces(ids: impl IntoIterator<Item = u64>, bytes_each: usize) -> Parked {
    let piece = |id| (id, vec![id as u8; bytes_each]);
    Parked {
        added: ids.into_iter().map(piece).collect(),
        ..parked()
    }
}

fn seen(version: i64, message: i64) -> Seen {
    Seen {
        version,
        message,
        ..Seen::default()
    }
}

/// A slice that began at this version, before any message, and only parks.
fn slice(run: &RunKey, version: i64, parked: Parked) -> Commit {
    Commit {
        run: run.clone(),
        seen: seen(version, 0),
        commands: Vec::new(),
        deadline: None,
        journal: Vec::new(),
        taken: Vec::new(),
        requests: Vec::new(),
        abandoned: Vec::new(),
        next: Next::Parked(parked),
        is_answered_early: false,
    }
}

/// False if it was stale.
async fn commits(store: &Store, commit: Commit) -> bool {
    store.commit(commit).await.unwrap().is_some()
}

async fn signal(store: &Store, run: &RunKey) -> Result<()> {
    let keys = Keys::new(&Key::new(Box::new([0; 32])));
    store
        .write(SendSignal::under(
            &keys,
            run.clone(),
            TOPIC.into(),
            &Json::null(),
            None,
        ))
        .await
        .map(drop)
}

async fn due(store: &Store, run: &RunKey) -> Due {
    store.due(run, None, NOW.get()).await.unwrap().unwrap()
}

async fn numbers(store: &Store, sql: &'static str) -> Vec<i64> {
    sql::across_tenants!(sql).column(&store.pool).await.unwrap()
}

async fn pieces(store: &Store) -> Vec<i64> {
    numbers(store, "SELECT piece FROM pieces ORDER BY piece").await
}

async fn messages(store: &Store) -> Vec<i64> {
    numbers(store, "SELECT message FROM inbox ORDER BY message").await
}
