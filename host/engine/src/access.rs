//! Who is calling, and what they may do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Code, Label, Name, Result, TenantId, Time};

tokio::task_local! {
    static ACTOR: String;
}

/// `publish` sends events and receipts, and `read` looks. `operate` has both, and starts and steers runs.
/// `deploy` has `read`, and changes workflows. `admin` has all of a tenant, and `operator` all of the server.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Role {
    Publish,
    Read,
    Operate,
    Deploy,
    Admin,
    Operator,
}

impl Role {
    fn includes(self, other: Self) -> bool {
        match self {
            Self::Operator | Self::Admin | Self::Operate => other <= self,
            Self::Deploy => matches!(other, Self::Deploy | Self::Read),
            Self::Read | Self::Publish => other == self,
        }
    }
}

/// An API token, less its text, which is not stored.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: Name,
    /// What it is for.
    pub name: Label,
    pub roles: BTreeSet<Role>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
}

/// The holder of a valid token.
#[derive(Debug, Clone)]
pub struct Caller {
    /// The token's, or the one that the operator chose to act for.
    pub tenant: TenantId,
    pub token: Token,
    pub(crate) credential: Credential,
}

/// What a token is looked up by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Credential {
    pub tenant: TenantId,
    pub hash: [u8; 32],
}

impl Credential {
    const PREFIX: &str = "hibernal_";

    /// The text names its tenant, so that the look-up starts with it as every key does.
    pub fn mint(tenant: TenantId) -> String {
        format!(
            "{}{}_{}",
            Self::PREFIX,
            tenant.0,
            hex::encode(rand::random::<[u8; 24]>())
        )
    }

    /// Any other text may be one that the operator wrote into the data folder.
    pub fn of(token: &str) -> Self {
        let named = || {
            token
                .strip_prefix(Self::PREFIX)?
                .split_once('_')?
                .0
                .parse()
                .ok()
        };
        Self {
            tenant: named().map_or(TenantId::DEFAULT, TenantId),
            hash: blake3::hash(token.as_bytes()).into(),
        }
    }
}

impl Caller {
    pub fn has(&self, role: Role) -> bool {
        self.token.roles.iter().any(|held| held.includes(role))
    }

    /// `to` ends the sentence "… is needed to".
    pub fn require(&self, role: Role, to: &str) -> Result<()> {
        if self.has(role) {
            return Ok(());
        }
        Err(Code::Forbidden.error(format!(
            "this token lacks the role {role}, which is needed to {to}"
        )))
    }

    /// The audit log names this caller for all that `work` does.
    pub fn acting<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        acting(format!("{} ({})", self.token.name, self.token.id), work)
    }
}

pub(crate) fn acting<F: Future>(actor: String, work: F) -> impl Future<Output = F::Output> {
    ACTOR.scope(actor, work)
}

/// Without a token, it is someone who can open the data folder.
pub(crate) fn actor() -> String {
    ACTOR
        .try_with(String::clone)
        .unwrap_or_else(|_| "local command".to_owned())
}

/// One thing that was done, in the same transaction as this record of it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub number: i64,
    pub at: Time,
    /// A token's name and id, an approver's link, or `local command`.
    pub actor: String,
    /// Such as `deploy`, `grant`, `create-token`, `revoke-token`, `cancel`, `approve` or `deny`.
    pub action: String,
    /// The workflow, token, run, secret or tenant.
    pub subject: String,
    pub detail: String,
}
