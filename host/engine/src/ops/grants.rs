//! Changing what a workflow may reach, and who may do that.

use crate::store::{Audited, SetGrants};
use crate::{Caller, Engine, GrantChange, Grants, Name, Result, Role, TenantId};

/// A change to a workflow's grants, with the one who makes it.
#[derive(Clone)]
pub struct Granting {
    change: GrantChange,
    caller: Caller,
}

impl Granting {
    pub fn new(caller: &Caller, change: GrantChange) -> Result<Self> {
        change.check_size()?;
        Ok(Self {
            change,
            caller: caller.clone(),
        })
    }

    /// Whoever deploys may repeat or narrow the grants, and add workflows to start.
    /// An admin widens them, but only the operator to private addresses.
    pub(crate) fn apply(&self, before: &Grants) -> Result<Grants> {
        let after = match self.caller.has(Role::Operator) {
            true => before.clone().with_operators(self.change.clone()),
            false => before.clone().with(self.change.clone()),
        };
        let mut added = after.beyond(before);
        if !added.private.is_empty() {
            self.caller
                .require(Role::Operator, "grant private addresses")?;
        }
        // Whoever deploys could put the other workflow's code into this one, or a schedule into that one.
        added.start.clear();
        if added != Grants::default() {
            self.caller
                .require(Role::Admin, &format!("grant {}", added.flags().join(" ")))?;
        }
        Ok(after)
    }
}

impl Engine {
    /// It reaches the workflow's parked runs too.
    pub async fn grant(&self, tenant: TenantId, name: Name, granting: Granting) -> Result<()> {
        let describe = |changed: &Option<Grants>| match &changed.as_ref()?.flags()[..] {
            [] => Some("nothing".to_owned()),
            flags => Some(flags.join(" ")),
        };
        let set = Audited::new(
            "grant",
            name.clone(),
            SetGrants {
                tenant,
                name,
                granting,
            },
        );
        self.store.write(set.described(describe)).await.map(drop)
    }
}
