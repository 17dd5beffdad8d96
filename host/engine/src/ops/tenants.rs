//! What the operator does: make tenants, and set their quotas.

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Minted, NewToken};
use crate::store::{AddTenant, Audited, SetQuotas};
use crate::{
    Code, Engine, Error, Json, Label, Name, QuotaChange, Quotas, Result, Role, TenantId, Usage,
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Account {
    pub name: Name,
    pub zone: String,
    pub quotas: Quotas,
    pub usage: Usage,
}

impl Engine {
    /// Gives the tenant's first token, which is an admin's.
    pub async fn create_tenant(
        &self,
        name: Name,
        zone: Tz,
        quotas: QuotaChange,
    ) -> Result<(TenantId, Minted)> {
        let quotas = Quotas::default().with(quotas);
        let add = Audited::new(
            "create-tenant",
            name.clone(),
            AddTenant { name, zone, quotas },
        );
        let tenant = self
            .store
            .write(add.detail(Json::of(&quotas).as_str().to_owned()))
            .await?;
        let first = NewToken {
            name: Label::unchecked("first admin".to_owned()),
            roles: [Role::Admin].into(),
            expires_in: None,
        };
        Ok((tenant, self.mint_token(tenant, first).await?))
    }

    pub async fn account(&self, tenant: TenantId) -> Result<Account> {
        let ((name, zone), (quotas, usage)) = (
            self.store.tenant(tenant).await?,
            self.store.account(tenant).await?,
        );
        Ok(Account {
            name,
            zone,
            quotas,
            usage,
        })
    }

    /// Every tenant's, by name, from after this one.
    pub async fn accounts(&self, after: &str, limit: u32) -> Result<Vec<Account>> {
        let mut accounts = Vec::new();
        for tenant in self.store.tenants_by_name(after, limit).await? {
            accounts.push(self.account(tenant).await?);
        }
        Ok(accounts)
    }

    /// What is past a lowered quota stays, and no more is added.
    pub async fn set_quotas(&self, tenant: TenantId, change: QuotaChange) -> Result<Account> {
        let set = Audited::new(
            "set-quotas",
            self.store.tenant(tenant).await?.0,
            SetQuotas(tenant, change),
        );
        self.store
            .write(set.described(|quotas| Some(Json::of(quotas).as_str().to_owned())))
            .await?;
        self.account(tenant).await
    }
}

pub(super) fn no_tenant(name: &Name) -> Error {
    Code::NotFound.error(format!("there is no tenant {name}"))
}
