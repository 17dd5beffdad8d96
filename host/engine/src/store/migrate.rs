//! The schema's version, and the key that the database belongs to.

use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Executor};

use super::dialect::Dialect;
use super::{Store, Write, damaged};
use crate::{Code, Result};

/// The schema's version is how many of these have run. Add to the end, and never edit a released one.
const MIGRATIONS: [&str; 1] = [include_str!("schema_1.sql")];

async fn setting(connection: &mut AnyConnection, name: &str) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar("SELECT value FROM settings WHERE name = $1")
        .bind(name)
        .fetch_optional(connection)
        .await
}

pub async fn migrate(dialect: Dialect, pool: &AnyPool) -> Result<()> {
    let newest = MIGRATIONS.len().to_string();
    // The usual case takes no lock. If the table is missing this fails, and the rest makes it.
    if setting(&mut *pool.acquire().await?, "schema")
        .await
        .is_ok_and(|v| v.as_ref() == Some(&newest))
    {
        return Ok(());
    }
    let mut tx = pool.begin_with(dialect.begin_migration()).await?;
    tx.execute("CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)")
        .await?;
    let version = setting(&mut tx, "schema")
        .await?
        .map_or(Ok(0), |v| v.parse())
        .map_err(damaged)?;
    let pending = MIGRATIONS.get(version..).ok_or_else(|| {
        Code::NewerData.error(format!(
            "the database has schema {version}, from a newer release; this one reads up to {newest}"
        ))
    })?;
    for migration in pending {
        sqlx::raw_sql(AssertSqlSafe(dialect.schema(migration)))
            .execute(&mut *tx)
            .await?;
    }
    sqlx::query(
        "INSERT INTO settings VALUES ('schema', $1) ON CONFLICT (name) DO UPDATE SET value = $1",
    )
    .bind(newest)
    .execute(&mut *tx)
    .await?;
    Ok(tx.commit().await?)
}

impl Store {
    pub async fn key_fingerprint(&self) -> Result<Option<String>> {
        Ok(setting(&mut *self.pool.acquire().await?, "key").await?)
    }

    /// Gives the fingerprint that stands, which is another's if that came first.
    pub async fn adopt_key(&self, fingerprint: &str) -> Result<Option<String>> {
        self.write(AdoptKey(fingerprint.to_owned())).await
    }
}

struct AdoptKey(String);

impl Write for AdoptKey {
    type Output = Option<String>;

    async fn apply(&self, tx: &mut AnyConnection) -> sqlx::Result<Self::Output> {
        sqlx::query("INSERT INTO settings VALUES ('key', $1) ON CONFLICT DO NOTHING")
            .bind(&self.0)
            .execute(&mut *tx)
            .await?;
        setting(tx, "key").await
    }
}
