//! The database's own settings: its schema's version, its key and its public URL.

use super::db::{Connection, Dialect};
use super::sql::{Db, across_tenants};
use super::{Store, Tx, Write, damaged};
use crate::{Code, Result, TenantId};

/// The schema's version is how many of these have run. Add to the end, and never edit a released one.
const MIGRATIONS: [&str; 1] = [include_str!("schema_1.sql")];
pub const SCHEMA: usize = MIGRATIONS.len();

const SETTINGS: &str =
    "CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)";
const SET: &str =
    "INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";

async fn setting(db: impl Db<'_>, name: &str) -> Result<Option<String>> {
    across_tenants!("SELECT value FROM settings WHERE name = $1", name)
        .value(db)
        .await
}

/// After an error, dropping the connection rolls back.
pub async fn migrate(dialect: Dialect, db: &Connection) -> Result<()> {
    let newest = MIGRATIONS.len().to_string();
    // The usual case takes no lock. If the table is missing this fails, and the rest makes it.
    if setting(db, "schema")
        .await
        .is_ok_and(|version| version.as_ref() == Some(&newest))
    {
        return Ok(());
    }
    db.script(&dialect.begin_migration()).await?;
    db.script(SETTINGS).await?;
    let version = setting(db, "schema")
        .await?
        .map_or(Ok(0), |version| version.parse())
        .map_err(damaged)?;
    let pending = MIGRATIONS.get(version..).ok_or_else(|| {
        Code::NewerData.error(format!(
            "the database has schema {version}, from a newer release; this one reads up to {newest}"
        ))
    })?;
    for migration in pending {
        db.script(&dialect.schema(migration)).await?;
    }
    across_tenants!(SET, "schema", newest).on(db).await?;
    db.script("COMMIT").await
}

/// The tables as they were in that version of the schema.
pub async fn create(dialect: Dialect, db: &Connection, version: usize) -> Result<()> {
    let statements = [&[SETTINGS], &MIGRATIONS[..version]].concat().join(";\n");
    db.script(&dialect.schema(&statements)).await
}

/// A newer node may have migrated the database since this process opened it.
pub async fn check_schema(db: &Connection) -> Result<()> {
    if setting(db, "schema").await? != Some(SCHEMA.to_string()) {
        return Err(Code::NewerData.error("a newer release has just migrated the database"));
    }
    Ok(())
}

impl Store {
    pub async fn stored_keys(&self) -> Result<Option<String>> {
        setting(&self.pool, "key").await
    }

    /// Gives what stands, which is another's if that came first.
    pub async fn adopt_key(&self, stored: &str) -> Result<Option<String>> {
        let sql = "INSERT INTO settings VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.write(Set(sql, "key", stored.to_owned())).await?;
        self.stored_keys().await
    }

    pub async fn public_url(&self) -> Result<Option<String>> {
        setting(&self.pool, "public_url").await
    }

    pub async fn set_public_url(&self, url: &str) -> Result<()> {
        self.write(Set(SET, "public_url", url.to_owned())).await
    }
}

/// A statement, of a setting's name and value.
struct Set(&'static str, &'static str, String);

impl Write for Set {
    type Output = ();

    fn tenant(&self) -> TenantId {
        TenantId::DEFAULT
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        across_tenants!(self.0, self.1, self.2)
            .on(tx.db())
            .await
            .map(drop)
    }
}
