//! The approvals and forms that runs are waiting for, which an operator can answer without their links.

use serde::Serialize;
use utoipa::ToSchema;

use crate::store::Asked;
use crate::{
    Code, Engine, Field, Found, Label, Link, LinkKind, Name, Position, Result, TenantId, Time,
};

/// Open links that one call looks at.
const MOST_READ: u32 = 2000;

#[derive(Debug, Serialize, ToSchema)]
pub struct Pending {
    /// Names it in this API. It is not its link, and opens nothing.
    pub id: String,
    /// `approval` or `form`.
    pub kind: &'static str,
    /// The name that the run gave the link. Approvers who were asked the same thing share it.
    pub name: Name,
    pub run: Name,
    pub workflow: Name,
    pub key: Option<Label>,
    pub title: String,
    pub description: String,
    pub approver: Option<String>,
    pub fields: Vec<Field>,
    pub asked_at: Time,
    /// When the run stops waiting.
    pub until: Option<Time>,
}

impl Engine {
    /// Newest first.
    pub async fn pending(
        &self,
        tenant: TenantId,
        after: Option<Position>,
        limit: u32,
    ) -> Result<Found<Pending>> {
        let after = after.unwrap_or(Position::NEWEST);
        let open = self.store.asked(tenant, &after, MOST_READ).await?;
        let stopped = open.get(MOST_READ as usize - 1).map(Asked::position);
        let awaited = open.into_iter().filter(|asked| asked.wait().is_some());
        let Found {
            items: awaited,
            next,
        } = Found::new(awaited.collect(), limit, stopped, Asked::position);
        let mut items = Vec::new();
        for asked in awaited {
            let stored = self.store.link(tenant, asked.hash).await?;
            let (kind, page, approver) = match self.open_link(tenant, asked.hash, stored)?.kind {
                LinkKind::Approval { page, approver } => ("approval", page, approver),
                LinkKind::Form(page) => ("form", page, None),
                LinkKind::Callback(_) => continue,
            };
            items.push(Pending {
                id: hex::encode(asked.hash),
                until: asked.wait().and_then(|wait| wait.until),
                kind,
                name: asked.asks,
                run: asked.run,
                workflow: asked.workflow,
                key: asked.business_key,
                title: page.title,
                description: page.description,
                approver,
                fields: page.fields,
                asked_at: asked.minted_at,
            });
        }
        Ok(Found { items, next })
    }

    /// The open approval or form of this [`Pending::id`].
    pub async fn pending_link(&self, tenant: TenantId, id: &str) -> Result<Link> {
        let unknown = || Code::NotFound.error("there is no such approval or form");
        let hash = hex::FromHex::from_hex(id).map_err(|_| unknown())?;
        let stored = self.store.link(tenant, hash).await?;
        stored.check_open()?;
        let link = self.open_link(tenant, hash, stored)?;
        match link.kind {
            LinkKind::Callback(_) => Err(unknown()),
            _ => Ok(link),
        }
    }
}
