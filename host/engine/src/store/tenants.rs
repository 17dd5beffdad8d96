use chrono_tz::Tz;
use sqlx::AnyConnection;

use super::{Store, Write};
use crate::{Result, TenantId};

impl Store {
    pub async fn zone(&self, tenant: TenantId) -> Result<Tz> {
        let query = sqlx::query_scalar("SELECT zone FROM tenants WHERE tenant = $1").bind(tenant.0);
        let name: String = query.fetch_one(&self.pool).await?;
        Ok(hibernal_when::zone(&name)?)
    }
}

pub struct SetZone(pub TenantId, pub Tz);

impl Write for SetZone {
    type Output = ();

    async fn apply(&self, tx: &mut AnyConnection) -> sqlx::Result<()> {
        let update = sqlx::query("UPDATE tenants SET zone = $2 WHERE tenant = $1");
        update
            .bind(self.0.0)
            .bind(self.1.name())
            .execute(tx)
            .await
            .map(drop)
    }
}
