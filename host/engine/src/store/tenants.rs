//! A tenant's zone and secrets.

use chrono_tz::Tz;

use super::sql::{Db, sql};
use super::{Store, Tx, Write};
use crate::{Name, Result, TenantId};

pub(super) async fn zone(db: impl Db<'_>, tenant: TenantId) -> Result<Tz> {
    let name: Option<String> = sql!("SELECT zone FROM tenants WHERE tenant = $1", tenant)
        .value(db)
        .await?;
    Ok(hibernal_when::zone(&name.unwrap_or_default())?)
}

impl Store {
    pub async fn zone(&self, tenant: TenantId) -> Result<Tz> {
        zone(&self.pool, tenant).await
    }

    /// Still sealed.
    pub async fn secret(&self, tenant: TenantId, name: &Name) -> Result<Option<Vec<u8>>> {
        sql!(
            "SELECT bytes FROM secrets WHERE tenant = $1 AND name = $2",
            tenant,
            name
        )
        .value(&self.pool)
        .await
    }

    pub async fn secret_names(
        &self,
        tenant: TenantId,
        after: &str,
        limit: u32,
    ) -> Result<Vec<Name>> {
        let sql = "SELECT name FROM secrets WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3";
        sql!(sql, tenant, after, i64::from(limit))
            .column(&self.pool)
            .await
    }
}

pub struct SetZone(pub TenantId, pub Tz);

impl Write for SetZone {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.0
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        sql!(
            "UPDATE tenants SET zone = $2 WHERE tenant = $1",
            self.0,
            self.1.name()
        )
        .on(tx.db())
        .await?;
        super::schedules::follow_zone(tx, self.0).await
    }
}

pub struct SetSecret {
    pub tenant: TenantId,
    pub name: Name,
    /// None deletes it.
    pub sealed: Option<Vec<u8>>,
}

impl Write for SetSecret {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        let Self {
            tenant,
            name,
            sealed,
        } = self;
        let statement = match sealed {
            Some(sealed) => sql!(
                "INSERT INTO secrets VALUES ($1, $2, $3) ON CONFLICT (tenant, name) DO UPDATE SET bytes = $3",
                tenant,
                name,
                sealed
            ),
            None => sql!(
                "DELETE FROM secrets WHERE tenant = $1 AND name = $2",
                tenant,
                name
            ),
        };
        match statement.on(tx.db()).await? {
            0 => Err(crate::ops::no_secret(name)),
            _ => Ok(()),
        }
    }
}
