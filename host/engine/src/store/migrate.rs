//! The database's own settings: its schema's version, its key and its public URL.

use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Executor};

use super::dialect::Dialect;
use super::sql::{Fetch, sql};
use super::{Store, Tx, Write, damaged};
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
        let sql = "INSERT INTO settings VALUES ('key', $1) ON CONFLICT DO NOTHING";
        self.write(Set(sql, fingerprint.to_owned())).await?;
        self.key_fingerprint().await
    }

    pub async fn public_url(&self) -> Result<Option<String>> {
        Ok(setting(&mut *self.pool.acquire().await?, "public_url").await?)
    }

    pub async fn set_public_url(&self, url: &str) -> Result<()> {
        let sql = "INSERT INTO settings VALUES ('public_url', $1) ON CONFLICT (name) DO UPDATE SET value = $1";
        self.write(Set(sql, url.to_owned())).await
    }
}

struct Set(&'static str, String);

impl Write for Set {
    type Output = ();

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        sql!(self.0, &self.1).on(tx.db()).await.map(drop)
    }
}
