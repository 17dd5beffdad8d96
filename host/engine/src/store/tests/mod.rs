//! Each test runs on SQLite and on PostgreSQL.

mod commit;
#[path = "../../../../../tests/blackbox/harness/database.rs"]
mod database;
mod inbox;
mod journal;
mod migrate;
mod model;
mod writer;

use tempfile::TempDir;

use self::database::Postgres;
use super::*;
use crate::{Status, TenantId};

const START: Time = Time(1_000);
const TOPIC: &str = "signal:go";

struct Database {
    folder: TempDir,
    postgres: Option<Postgres>,
}

impl Database {
    fn both() -> impl Iterator<Item = Self> {
        Postgres::without_then_with().map(|postgres| Self {
            folder: TempDir::new().unwrap(),
            postgres,
        })
    }

    async fn open(&self) -> Result<Store> {
        let url = self.postgres.as_ref().map(|postgres| &*postgres.url);
        Store::open(url, &self.folder.path().join("test.db")).await
    }

    async fn with_a_run(&self) -> (Store, RunKey) {
        let store = self.open().await.unwrap();
        let run = start(&store, "run").await;
        (store, run)
    }
}

async fn start(store: &Store, id: &str) -> RunKey {
    let run = RunKey {
        tenant: TenantId::DEFAULT,
        id: id.parse().unwrap(),
    };
    let insert = InsertRun {
        run: run.clone(),
        workflow: "workflow".parse().unwrap(),
        program: [0; 32],
        input: None,
        deadline: None,
        now: START,
    };
    assert!(store.write(insert).await.unwrap());
    run
}

/// Listening, with no timer.
fn parked() -> Parked {
    Parked {
        status: Status::Waiting,
        waiting_for: Vec::new(),
        wake_at: None,
        listening: true,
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

/// A slice that began at this version, before any message, and only parks.
fn slice(run: &RunKey, version: i64, parked: Parked) -> Commit {
    Commit {
        run: run.clone(),
        version,
        seen_message: 0,
        now: START,
        deadline: None,
        journal: Vec::new(),
        taken: Vec::new(),
        requests: Vec::new(),
        abandoned: Vec::new(),
        next: Next::Parked(parked),
    }
}

/// False if it was stale.
async fn commits(store: &Store, commit: Commit) -> bool {
    store.commit(commit).await.unwrap().is_some()
}

async fn signal(store: &Store, run: &RunKey, now: Time) -> Result<()> {
    let signal = SendSignal {
        run: run.clone(),
        topic: TOPIC.into(),
        payload: b"payload".into(),
        now,
    };
    store.write(signal).await.unwrap()
}

async fn due(store: &Store, run: &RunKey) -> Due {
    store.due(run, None).await.unwrap().unwrap()
}

async fn numbers(store: &Store, sql: &'static str) -> Vec<i64> {
    sqlx::query_scalar(sql)
        .fetch_all(&store.pool)
        .await
        .unwrap()
}

async fn pieces(store: &Store) -> Vec<i64> {
    numbers(store, "SELECT piece FROM pieces ORDER BY piece").await
}

async fn messages(store: &Store) -> Vec<i64> {
    numbers(store, "SELECT message FROM inbox ORDER BY message").await
}
