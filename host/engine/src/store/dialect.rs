//! All that differs between SQLite and PostgreSQL.

use std::path::Path;

use sqlx::any::AnyPoolOptions;
use sqlx::{AnyPool, Executor};

use crate::{Code, Error, Result};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// `url` is PostgreSQL's. Without one, the SQLite file is used.
    pub async fn connect(url: Option<&str>, sqlite_file: &Path) -> Result<(Self, AnyPool)> {
        sqlx::any::install_default_drivers();
        let (dialect, url) = match url {
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                (Self::Postgres, url.to_owned())
            }
            Some(_) => {
                return Err(Code::InvalidInput.error("a database URL must start with postgres://"));
            }
            None => {
                let file = url::Url::from_file_path(sqlite_file)
                    .expect("the data folder's path is absolute");
                (Self::Sqlite, format!("sqlite://{}?mode=rwc", file.path()))
            }
        };
        let pool = AnyPoolOptions::new()
            .max_connections(8)
            .test_before_acquire(dialect == Self::Postgres)
            .after_connect(move |connection, _| {
                Box::pin(async move { connection.execute(dialect.session()).await.map(drop) })
            });
        let pool = pool
            .connect(&url)
            .await
            .map_err(Error::unavailable("open the database"))?;
        Ok((dialect, pool))
    }

    /// Whatever the server's or the library's default, a commit returns only once it is on disk.
    fn session(self) -> &'static str {
        match self {
            Self::Sqlite => {
                "PRAGMA busy_timeout = 60000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                 PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216"
            }
            Self::Postgres => {
                "SELECT set_config('synchronous_commit', 'on', false)
                 WHERE current_setting('synchronous_commit') = 'off'"
            }
        }
    }

    /// SQLite fails, and does not wait, when a transaction that has read finds that it cannot write.
    pub fn begin(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => "BEGIN",
        }
    }

    /// Begins a transaction that no other migration can overlap.
    pub fn begin_migration(self) -> &'static str {
        match self {
            Self::Sqlite => self.begin(),
            Self::Postgres => "BEGIN; SELECT pg_advisory_xact_lock(7526736062587126124)",
        }
    }

    pub fn schema(self, sql: &str) -> String {
        let (bytes, keyed) = match self {
            Self::Sqlite => ("BLOB", "WITHOUT ROWID"),
            Self::Postgres => ("BYTEA", ""),
        };
        sql.replace("BYTES", bytes).replace("KEYED", keyed)
    }
}
