//! Tenants, and each one's zone and secrets.

use chrono_tz::Tz;

use super::sql::{Db, across_tenants, sql};
use super::{Store, Tx, Write};
use crate::{Code, Json, Name, Quotas, Result, TenantId};

pub(super) async fn zone(db: impl Db<'_>, tenant: TenantId) -> Result<Tz> {
    let name: Option<String> = sql!("SELECT zone FROM tenants WHERE tenant = $1", tenant)
        .value(db)
        .await?;
    Ok(hibernal_when::zone(&name.unwrap_or_default())?)
}

impl Store {
    /// Its name and its zone.
    pub async fn tenant(&self, tenant: TenantId) -> Result<(Name, String)> {
        let found = sql!("SELECT name, zone FROM tenants WHERE tenant = $1", tenant)
            .one(&self.pool)
            .await?;
        found.ok_or_else(|| super::damaged("a tenant is missing"))
    }

    pub async fn tenant_named(&self, name: &Name) -> Result<Option<TenantId>> {
        across_tenants!("SELECT tenant FROM tenants WHERE name = $1", name)
            .value(&self.pool)
            .await
    }

    pub async fn tenants_by_name(&self, after: &str, limit: u32) -> Result<Vec<TenantId>> {
        let sql = "SELECT tenant FROM tenants WHERE name > $1 ORDER BY name LIMIT $2";
        across_tenants!(sql, after, i64::from(limit))
            .column(&self.pool)
            .await
    }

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

pub struct AddTenant {
    pub name: Name,
    pub zone: Tz,
    pub quotas: Quotas,
}

impl Write for AddTenant {
    type Output = TenantId;

    /// The operator's.
    fn tenant(&self) -> TenantId {
        TenantId::DEFAULT
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<TenantId> {
        // Tokens and links show this number, and a serial one would tell how many tenants there are.
        let tenant = TenantId(rand::random_range(2..i32::MAX).into());
        let sql = "INSERT INTO tenants (tenant, name, zone, last_event) VALUES ($1, $2, $3, 0) ON CONFLICT (name) DO NOTHING";
        if sql!(sql, tenant, self.name, self.zone.name())
            .on(tx.db())
            .await?
            == 0
        {
            return Err(Code::Conflict.error(format!("there is a tenant {} already", self.name)));
        }
        let sql = "INSERT INTO accounts (tenant, quotas) VALUES ($1, $2)";
        sql!(sql, tenant, Json::of(&self.quotas))
            .on(tx.db())
            .await?;
        Ok(tenant)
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
