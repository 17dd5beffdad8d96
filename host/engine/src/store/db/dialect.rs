//! The SQL that differs between SQLite and PostgreSQL.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::TenantId;

/// The first half of the key of a tenant's advisory lock. Migrations take that of tenant 0.
const LOCKS: i32 = 0x6869_6265;
const UNHURRIED: &str =
    "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// Whatever the server's or the library's default, a commit returns only once it is on disk.
    pub(super) fn session(self) -> &'static str {
        match self {
            Self::Sqlite => {
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                 PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 10000; PRAGMA journal_size_limit = 45000000;
                 PRAGMA temp_store = MEMORY"
            }
            // A plan that was made while a table was small must stay right as it grows.
            Self::Postgres => {
                "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
                 SET default_transaction_isolation = 'read committed'; SET enable_seqscan = off; SET jit = off;
                 SET idle_in_transaction_session_timeout = '4s'"
            }
        }
    }

    /// Each row of a merged statement must be looked up by its key, and planning takes longer than most runs of a plan.
    pub(super) fn writer_session(self) -> &'static str {
        match self {
            Self::Sqlite => "",
            Self::Postgres => {
                "SET enable_hashjoin = off; SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan"
            }
        }
    }

    /// Begins a transaction, which is alone with each tenant that it is given `true` for.
    ///
    /// SQLite has one writer anyway. On PostgreSQL the locks are taken in order, so they cannot
    /// deadlock, and the server ends the transaction of a node that freezes while it holds them.
    pub fn begin(self, tenants: &BTreeMap<TenantId, bool>) -> String {
        if self == Self::Sqlite {
            return "BEGIN IMMEDIATE".to_owned();
        }
        let mut text = "BEGIN".to_owned();
        for (TenantId(tenant), alone) in tenants {
            let mode = if *alone { "" } else { "_shared" };
            _ = write!(
                text,
                "; SELECT pg_advisory_xact_lock{mode}({LOCKS}, {})",
                *tenant as i32
            );
        }
        text
    }

    /// Begins a transaction that no other migration can overlap.
    pub fn begin_migration(self) -> String {
        self.begin(&BTreeMap::from([(TenantId(0), true)]))
    }

    /// As a migration, but it may wait on its input for any time.
    pub fn begin_filling(self) -> String {
        match self {
            Self::Sqlite => self.begin_migration(),
            Self::Postgres => format!("{}; {UNHURRIED}", self.begin_migration()),
        }
    }

    /// Begins a transaction that sees no commit after its first read, and scans whole tables.
    pub fn begin_reading(self) -> String {
        match self {
            Self::Sqlite => "BEGIN".to_owned(),
            Self::Postgres => format!(
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = on; {UNHURRIED}"
            ),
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
