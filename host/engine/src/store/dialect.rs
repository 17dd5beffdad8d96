//! All that differs between SQLite and PostgreSQL.

use std::path::Path;

use sqlx::any::AnyPoolOptions;
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Executor};

use crate::{Code, Error, Result, Scope};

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

    /// The data folder's lock, for a database that other folders can reach. It lasts as long as the connection.
    pub async fn claim(self, pool: &AnyPool, scope: &Scope) -> Result<Option<AnyConnection>> {
        const LOCK_NOT_AVAILABLE: &str = "55P03";
        let lock = match (self, scope) {
            (Self::Sqlite, _) => return Ok(None),
            (Self::Postgres, Scope::All) => "pg_advisory_lock",
            (Self::Postgres, Scope::Run(_)) => "pg_advisory_lock_shared",
        };
        // The wait is for the session of a node that has just died, and the keepalives end that of a lost machine.
        let sql = format!(
            "SET lock_timeout = '3s'; SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5;
             SET tcp_keepalives_count = 3; SELECT {lock}(7526736062587126125)"
        );
        let mut connection = pool.acquire().await?.detach();
        match connection.execute(sqlx::raw_sql(AssertSqlSafe(sql))).await {
            Err(sqlx::Error::Database(error))
                if error.code().is_some_and(|code| code == LOCK_NOT_AVAILABLE) =>
            {
                Err(Code::Conflict.error("another process is advancing this database's runs"))
            }
            locked => Ok(locked.map(|_| Some(connection))?),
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
