//! A tenant's variables. Each change is announced as an event, whose number is the new version.

use super::sql::{Db, sql};
use super::{Publish, Store, Tx, Write, events};
use crate::event::variable_event;
use crate::{Code, Event, Json, Name, Published, Result, TenantId, Time, Variable};

fn from_row((name, version, updated_at, value): (Name, i64, Time, Json)) -> Variable {
    Variable {
        name,
        value,
        version,
        updated_at,
    }
}

async fn variable(db: impl Db<'_>, tenant: TenantId, name: &Name) -> Result<Option<Variable>> {
    let sql =
        "SELECT name, version, updated_at, value FROM variables WHERE tenant = $1 AND name = $2";
    Ok(sql!(sql, tenant, name).one(db).await?.map(from_row))
}

impl Store {
    pub async fn variable(&self, tenant: TenantId, name: &Name) -> Result<Option<Variable>> {
        variable(&self.pool, tenant, name).await
    }

    pub async fn variables(
        &self,
        tenant: TenantId,
        after: &str,
        limit: u32,
    ) -> Result<Vec<Variable>> {
        let sql = "SELECT name, version, updated_at, value FROM variables WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3";
        Ok(sql!(sql, tenant, after, i64::from(limit))
            .all(&self.pool)
            .await?
            .into_iter()
            .map(from_row)
            .collect())
    }
}

#[derive(Clone, Copy)]
pub enum Expect {
    Anything,
    /// Zero for a variable that is not set.
    Version(i64),
}

pub struct SetVariable {
    pub tenant: TenantId,
    pub name: Name,
    pub value: Json,
    pub expect: Expect,
}

impl Write for SetVariable {
    type Output = Variable;

    fn tenant(&self) -> TenantId {
        self.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<Variable> {
        let Self {
            tenant,
            name,
            value,
            expect,
        } = self;
        if let Expect::Version(expected) = *expect {
            let found = variable(tx.db(), *tenant, name)
                .await?
                .map_or(0, |found| found.version);
            if found != expected {
                return Err(Code::Conflict.error(format!(
                    "variable {name} has version {found}, not {expected}"
                )));
            }
        }
        let version = events::advance_log(tx, *tenant).await?;
        let sql = "INSERT INTO variables VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT (tenant, name) DO UPDATE SET version = $3, updated_at = $4, value = $5";
        sql!(sql, tenant, name, version, tx.now, value)
            .on(tx.db())
            .await?;
        let set = from_row((name.clone(), version, tx.now, value.clone()));
        // Waits read the variable itself, so the log need not keep each value.
        let change = Publish {
            tenant: *tenant,
            event: Event::new(variable_event(name), None, Json::of(&set)),
        };
        change
            .log_and_act(tx, version, "null", Published::default())
            .await?;
        Ok(set)
    }

    fn bytes(&self) -> usize {
        self.value.as_str().len()
    }
}

/// This is no change that waits or triggers see.
pub struct DeleteVariable(pub TenantId, pub Name);

impl Write for DeleteVariable {
    type Output = bool;

    fn tenant(&self) -> TenantId {
        self.0
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<bool> {
        Ok(sql!(
            "DELETE FROM variables WHERE tenant = $1 AND name = $2",
            self.0,
            &self.1
        )
        .on(tx.db())
        .await?
            == 1)
    }
}
