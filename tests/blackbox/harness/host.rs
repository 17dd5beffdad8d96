use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::ValueRef;
use serde_json::Value;
use tempfile::TempDir;

use super::database::{Postgres, sql};
use super::{Call, guests, hibernal};

/// A new data folder and an empty database, until it is dropped.
#[derive(Clone)]
pub struct Host {
    folder: Arc<TempDir>,
    postgres: Option<Arc<Postgres>>,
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

    pub fn postgres() -> Self {
        Self::new(Some(Postgres::create()))
    }

    /// On a PostgreSQL database that is there already.
    pub fn at(url: &str) -> Self {
        Self::new(Some(Postgres::at(url)))
    }

    /// As another machine would have: the same database and key, and nothing else.
    pub fn sibling(&self) -> Self {
        let sibling = Self::at(self.postgres_url().unwrap());
        fs::copy(self.data().join("key"), sibling.data().join("key")).unwrap();
        sibling
    }

    /// All hosts share their compiled code, since some guests take many seconds to compile.
    fn new(postgres: Option<Postgres>) -> Self {
        let folder = TempDir::new().unwrap();
        let host = Self {
            folder: folder.into(),
            postgres: postgres.map(Arc::new),
        };
        let compiled = guests::kept("compiled");
        fs::create_dir_all(&compiled).unwrap();
        fs::create_dir(host.data()).unwrap();
        fs::write(host.data().join("compiled.key"), "c0".repeat(32)).unwrap();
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
    pub fn sql(&self, statements: &str) -> Vec<Vec<String>> {
        if let Some(url) = self.postgres_url() {
            return sql(url, statements).unwrap();
        }
        let sqlite = rusqlite::Connection::open(self.data().join("hibernal.db")).unwrap();
        sqlite.busy_timeout(super::PATIENCE).unwrap();
        let text = |value: ValueRef<'_>| match value {
            ValueRef::Integer(number) => number.to_string(),
            ValueRef::Text(text) => String::from_utf8_lossy(text).into_owned(),
            ValueRef::Blob(bytes) => hex::encode(bytes),
            _ => String::new(),
        };
        let (mut batch, mut rows) = (rusqlite::Batch::new(&sqlite, statements), Vec::new());
        while let Some(mut statement) = batch.next().unwrap() {
            let (columns, mut found) = (statement.column_count(), statement.raw_query());
            while let Some(row) = found.next().unwrap() {
                rows.push(
                    (0..columns)
                        .map(|column| text(row.get_ref_unwrap(column)))
                        .collect(),
                );
            }
        }
        rows
    }

    #[track_caller]
    pub fn count(&self, table: &str) -> i64 {
        self.sql(&format!("SELECT COUNT(*) FROM {table}"))[0][0]
            .parse()
            .unwrap()
    }

    /// All that a thief of the disk would get, less the key.
    pub fn database_files(&self) -> Vec<u8> {
        if self.postgres_url().is_none() {
            let read = |name| fs::read(self.data().join(name)).unwrap();
            return ["hibernal.db", "hibernal.db-wal"].map(read).concat();
        }
        self.sql("CHECKPOINT");
        let files = self.sql(
        "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class
         WHERE relkind IN ('r', 't') AND relnamespace::regnamespace::text IN ('public', 'pg_toast')",
    );
        files
            .iter()
            .flat_map(|row| hex::decode(&row[0]).unwrap())
            .collect()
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
