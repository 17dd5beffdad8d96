//! What is asked about workflow files alone.

use super::sql::sql;
use super::{Digest, Store};
use crate::{Name, Result, TenantId};

impl Store {
    /// A file is stored as it was sent, and a component never is.
    pub async fn is_file(&self, tenant: TenantId, program: Digest) -> Result<bool> {
        let sql =
            "SELECT tenant FROM programs WHERE tenant = $1 AND digest = $2 AND source = digest";
        Ok(sql!(sql, tenant, program)
            .value::<i64>(&self.pool)
            .await?
            .is_some())
    }

    /// Each set of steps that live runs are parked at, with spaces between, and how many are.
    pub async fn runs_by_steps(
        &self,
        tenant: TenantId,
        workflow: &Name,
        program: Digest,
    ) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT steps, COUNT(*) FROM runs
                   WHERE tenant = $1 AND workflow = $2 AND program = $3 AND steps IS NOT NULL GROUP BY steps";
        sql!(sql, tenant, workflow, program)
            .all(self.pool.slow())
            .await
    }
}
