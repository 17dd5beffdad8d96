use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sqlx::Row;
use sqlx::any::AnyRow;
use tempfile::TempDir;

use super::database::{Postgres, sql};
use super::{Call, guests, hibernal};

/// A new data folder and an empty database, until it is dropped.
pub struct Host {
    folder: TempDir,
    postgres: Option<Postgres>,
}

impl Host {
    /// One on SQLite, and then one on PostgreSQL: `for host in Host::both() { ... }`.
    pub fn both() -> impl Iterator<Item = Self> {
        Postgres::without_then_with().map(Self::new)
    }

    /// For what the database has no part in.
    pub fn sqlite() -> Self {
        Self::new(None)
    }

    /// All hosts share their compiled code, since some guests take many seconds to compile.
    fn new(postgres: Option<Postgres>) -> Self {
        let folder = TempDir::new().unwrap();
        let host = Self { folder, postgres };
        let compiled = guests::kept("compiled");
        fs::create_dir_all(&compiled).unwrap();
        fs::create_dir(host.data()).unwrap();
        std::os::unix::fs::symlink(compiled, host.data().join("compiled")).unwrap();
        host
    }

    pub fn data(&self) -> PathBuf {
        self.path("data")
    }

    /// A place for a test's own file.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn postgres_url(&self) -> Option<&str> {
        self.postgres.as_ref().map(|postgres| &*postgres.url)
    }

    /// Goes behind the product's back, to damage or to inspect what it has stored.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> Vec<AnyRow> {
        let sqlite = format!("sqlite://{}", self.data().join("hibernal.db").display());
        sql(self.postgres_url().unwrap_or(&sqlite), statements).unwrap()
    }

    #[track_caller]
    pub fn count(&self, table: &str) -> i64 {
        self.sql(&format!("SELECT COUNT(*) FROM {table}"))[0].get(0)
    }

    pub fn hibernal(&self, args: &[&str]) -> Call {
        let call = hibernal(args).env("HIBERNAL_DATA", self.data());
        match self.postgres_url() {
            Some(url) => call.env("HIBERNAL_DB", url),
            None => call,
        }
    }

    pub fn run(&self, id: &str, component: &Path) -> Call {
        self.hibernal(&["run", "--id", id]).arg(component)
    }

    /// Runs a list of operations. `tests/guests/script/README.md` has them all.
    pub fn script(&self, id: &str, operations: Value) -> Call {
        self.run(id, &guests::script()).input(operations)
    }

    #[track_caller]
    pub fn signal(&self, id: &str, name: &str, payload: impl ToString) {
        self.hibernal(&["signal", id, name, "--payload", &payload.to_string()])
            .succeeds();
    }

    #[track_caller]
    pub fn show(&self, id: &str) -> Value {
        self.hibernal(&["runs", "show", "--json", id]).json()
    }
}
