//! Deployed code, and which of it each workflow's name now means.

use sqlx::AnyConnection;

use super::{Store, Write};
use crate::{Name, Result, TenantId};

pub type Digest = [u8; 32];

impl Store {
    pub async fn program_from(&self, tenant: TenantId, source: Digest) -> Result<Option<Digest>> {
        let query =
            sqlx::query_scalar("SELECT digest FROM programs WHERE tenant = $1 AND source = $2");
        Ok(query
            .bind(tenant.0)
            .bind(source)
            .fetch_optional(&self.pool)
            .await?)
    }

    pub async fn program_code(&self, tenant: TenantId, digest: Digest) -> Result<Option<Vec<u8>>> {
        let query =
            sqlx::query_scalar("SELECT code FROM programs WHERE tenant = $1 AND digest = $2");
        Ok(query
            .bind(tenant.0)
            .bind(digest)
            .fetch_optional(&self.pool)
            .await?)
    }

    /// The workflow's newest program, and that program's manifest.
    pub async fn workflow(
        &self,
        tenant: TenantId,
        name: &Name,
    ) -> Result<Option<(Digest, Vec<u8>)>> {
        let query = sqlx::query_as(
            "SELECT digest, manifest FROM workflows w
             JOIN programs p ON p.tenant = w.tenant AND p.digest = w.program
             WHERE w.tenant = $1 AND w.name = $2",
        );
        Ok(query
            .bind(tenant.0)
            .bind(name.as_str())
            .fetch_optional(&self.pool)
            .await?)
    }
}

pub struct AddProgram {
    pub tenant: TenantId,
    pub digest: Digest,
    pub source: Digest,
    pub manifest: Vec<u8>,
    pub code: Vec<u8>,
}

impl Write for AddProgram {
    type Output = ();

    async fn apply(&self, tx: &mut AnyConnection) -> sqlx::Result<()> {
        sqlx::query(
            "INSERT INTO programs VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (tenant, digest) DO UPDATE SET source = $3",
        )
        .bind(self.tenant.0)
        .bind(self.digest)
        .bind(self.source)
        .bind(&self.manifest)
        .bind(&self.code)
        .execute(tx)
        .await
        .map(drop)
    }

    fn bytes(&self) -> usize {
        self.code.len()
    }
}

pub struct PointWorkflow {
    pub tenant: TenantId,
    pub name: Name,
    pub program: Digest,
}

impl Write for PointWorkflow {
    type Output = ();

    async fn apply(&self, tx: &mut AnyConnection) -> sqlx::Result<()> {
        sqlx::query("INSERT INTO workflows VALUES ($1, $2, $3) ON CONFLICT (tenant, name) DO UPDATE SET program = $3")
            .bind(self.tenant.0)
            .bind(self.name.as_str())
            .bind(self.program)
            .execute(tx)
            .await
            .map(drop)
    }
}
