//! What belongs to a tenant as a whole: its events, variables, secrets and zone.

use chrono_tz::Tz;

use crate::keys::{Keys, Sealed};
use crate::store::{
    Audited, DeleteVariable, Expect, Once, Publish, Repeatable, SetSecret, SetVariable, SetZone,
    Store,
};
use crate::{
    Code, Engine, Error, Event, Json, Label, Name, Published, Receipt, Result, TenantId, Variable,
    limits,
};

impl Engine {
    /// An event's own id, if it has one, takes the place of the idempotency key.
    pub async fn publish(
        &self,
        tenant: TenantId,
        event: Event,
        idempotency_key: Option<&Label>,
    ) -> Result<Published> {
        event.check()?;
        let repeatable = Repeatable::new(&["event"], event.id.as_ref().or(idempotency_key), &event);
        let (did, duplicate) = self
            .store
            .grow(Once(tenant, repeatable, Publish { tenant, event }))
            .await?;
        Ok(Published { duplicate, ..did })
    }

    pub async fn report(
        &self,
        tenant: TenantId,
        receipt: Receipt,
        idempotency_key: Option<&Label>,
    ) -> Result<Published> {
        self.publish(tenant, receipt.into_event()?, idempotency_key)
            .await
    }

    pub async fn variable(&self, tenant: TenantId, name: &Name) -> Result<Variable> {
        self.store
            .variable(tenant, name)
            .await?
            .ok_or_else(|| no_variable(name))
    }

    /// By name, from after this one.
    pub async fn variables(
        &self,
        tenant: TenantId,
        after: &str,
        limit: u32,
    ) -> Result<Vec<Variable>> {
        self.store.variables(tenant, after, limit).await
    }

    /// With `if_version`, only if that is still its version, where zero is "not set".
    pub async fn set_variable(
        &self,
        tenant: TenantId,
        name: Name,
        value: Json,
        if_version: Option<i64>,
    ) -> Result<Variable> {
        limits::check_bytes(
            value.as_str().len(),
            limits::EVENT_BYTES,
            "a variable's value",
        )?;
        let expect = if_version.map_or(Expect::Anything, Expect::Version);
        self.store
            .grow(SetVariable {
                tenant,
                name,
                value,
                expect,
            })
            .await
    }

    pub async fn delete_variable(&self, tenant: TenantId, name: Name) -> Result<()> {
        self.store
            .write(DeleteVariable(tenant, name.clone()))
            .await?
            .then_some(())
            .ok_or_else(|| no_variable(&name))
    }

    /// No value deletes it. No operation gives a value back.
    pub async fn set_secret(
        &self,
        tenant: TenantId,
        name: Name,
        value: Option<&str>,
    ) -> Result<()> {
        if value == Some("") {
            return Err(Code::InvalidInput.error("a secret cannot be empty"));
        }
        limits::check_bytes(value.map_or(0, str::len), limits::SECRET_BYTES, "a secret")?;
        let sealed = value.map(|value| {
            self.keys
                .seal(&tenant.run(name.clone()), Sealed::Secret, value.as_bytes())
        });
        let (subject, set) = (
            name.clone(),
            SetSecret {
                tenant,
                name,
                sealed,
            },
        );
        match value {
            Some(_) => {
                self.store
                    .grow(Audited::new("set-secret", subject, set))
                    .await
            }
            None => {
                self.store
                    .write(Audited::new("delete-secret", subject, set))
                    .await
            }
        }
    }

    pub async fn secret_names(
        &self,
        tenant: TenantId,
        after: &str,
        limit: u32,
    ) -> Result<Vec<Name>> {
        self.store.secret_names(tenant, after, limit).await
    }

    pub async fn zone(&self, tenant: TenantId) -> Result<Tz> {
        self.store.zone(tenant).await
    }

    /// Waits that have begun keep their targets.
    pub async fn set_zone(&self, tenant: TenantId, zone: Tz) -> Result<()> {
        self.store.write(SetZone(tenant, zone)).await
    }
}

pub(crate) async fn read_secret(
    store: &Store,
    keys: &Keys,
    tenant: TenantId,
    name: &Name,
) -> Result<String> {
    let sealed = store
        .secret(tenant, name)
        .await?
        .ok_or_else(|| no_secret(name))?;
    let plain = keys.open(&tenant.run(name.clone()), Sealed::Secret, &sealed)?;
    String::from_utf8(plain).map_err(|_| Code::DamagedData.error("a stored secret is not text"))
}

pub(crate) fn no_secret(name: &Name) -> Error {
    Code::NotFound.error(format!("there is no secret {name}"))
}

fn no_variable(name: &Name) -> Error {
    Code::NotFound.error(format!("there is no variable {name}"))
}
