//! Tokens, and the audit log.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Credential;
use crate::quotas::{FRESH_FOR, Rate};
use crate::store::{AddToken, Audited, RevokeToken};
use crate::{
    AuditEntry, BodyShare, Caller, Code, Engine, Label, Name, Result, Role, TenantId, Token,
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// What it is for.
    pub name: Label,
    #[schema(value_type = Vec<Role>, min_items = 1)]
    pub roles: BTreeSet<Role>,
    /// A duration. Left out, it lasts until it is revoked.
    #[schema(example = "90d")]
    pub expires_in: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Minted {
    #[serde(flatten)]
    pub about: Token,
    /// It is given only this once.
    pub token: String,
}

/// Tokens that were found valid a moment ago.
#[derive(Default)]
pub(crate) struct KnownTokens {
    recent: Mutex<Recent>,
    local: OnceLock<(String, Arc<Caller>)>,
}

#[derive(Default)]
struct Recent {
    callers: HashMap<Credential, (Instant, Arc<Caller>)>,
    /// So that a look-up which began before a revocation is not remembered after it.
    revocations: u64,
}

impl KnownTokens {
    fn recent(&self) -> MutexGuard<'_, Recent> {
        self.recent.lock().expect("no panic holds this lock")
    }
}

impl Engine {
    /// Finds whose token this is. `tenant` is the one to act for, which only the operator can choose.
    pub async fn authenticate(&self, token: &str, tenant: Option<&Name>) -> Result<Arc<Caller>> {
        let mut caller = self.holder(Credential::of(token)).await?;
        let is_operator = caller.has(Role::Operator);
        if let Some(name) = tenant {
            match self.store.tenant_named(name).await? {
                Some(tenant) if tenant == caller.tenant => {}
                _ if !is_operator => caller.require(Role::Operator, "act for another tenant")?,
                Some(tenant) => Arc::make_mut(&mut caller).tenant = tenant,
                None => return Err(super::no_tenant(name)),
            }
        }
        Ok(caller)
    }

    /// Counts a request against its tenant's rate.
    /// `is_audited` is for a change that can be repeated without end, each time with an entry in the audit log.
    pub async fn admit_request(&self, caller: &Caller, is_audited: bool) -> Result<BodyShare> {
        let meter = self.store.meter(caller.tenant).await?;
        if !caller.has(Role::Operator) {
            meter.admit(Rate::Api)?;
            is_audited.then(|| meter.admit_slice()).transpose()?;
        }
        Ok(BodyShare::new(meter))
    }

    async fn holder(&self, credential: Credential) -> Result<Arc<Caller>> {
        let (known, revocations) = {
            let recent = self.tokens.recent();
            let known = recent
                .callers
                .get(&credential)
                .filter(|(at, _)| at.elapsed() < FRESH_FOR);
            let local = self.tokens.local.get().map(|(_, caller)| caller);
            let local = local.filter(|caller| caller.credential == credential);
            (
                known.map(|(_, caller)| caller).or(local).cloned(),
                recent.revocations,
            )
        };
        let caller = match known {
            Some(caller) => caller,
            None => {
                let (asked_at, token) = (Instant::now(), self.store.token(credential).await?);
                let token = token.ok_or_else(|| {
                    Code::Unauthorized.error("the token is not this server's, or was revoked")
                })?;
                let caller = Arc::new(Caller {
                    tenant: credential.tenant,
                    token,
                    credential,
                });
                let mut recent = self.tokens.recent();
                if recent.revocations == revocations {
                    recent
                        .callers
                        .insert(credential, (asked_at, caller.clone()));
                }
                caller
            }
        };
        match caller.token.expires_at {
            Some(at) if at <= self.clock.now() => {
                Err(Code::Unauthorized.error(format!("the token expired at {at}")))
            }
            _ => Ok(caller),
        }
    }

    /// Ends once the caller's token no longer works. A stream must not outlast it.
    pub async fn until_revoked(self: Arc<Self>, caller: Arc<Caller>) {
        while self.holder(caller.credential).await.is_ok() {
            tokio::time::sleep(FRESH_FOR).await;
        }
    }

    /// An operator's token that works in this process alone, for a command that has the database open.
    pub fn local_token(&self) -> String {
        let make = || {
            let text = Credential::mint(TenantId::DEFAULT);
            let token =
                self.operator_token(Name::unchecked("no token".to_owned()), "local command");
            let caller = Caller {
                tenant: TenantId::DEFAULT,
                token,
                credential: Credential::of(&text),
            };
            (text, Arc::new(caller))
        };
        self.tokens.local.get_or_init(make).0.clone()
    }

    /// Makes the data folder's token work on every node, in place of the one that the folder had before.
    /// One that is missing, or was revoked, is replaced.
    pub async fn adopt_folder_token(&self) -> Result<()> {
        let credential = |text: &str| Credential::of(text);
        let text = match self.data.token()? {
            Some(text) if credential(&text).tenant != TenantId::DEFAULT => None,
            Some(text) if self.store.token(credential(&text)).await?.is_some() => return Ok(()),
            Some(text) if !self.store.was_revoked(credential(&text)).await? => Some(text),
            _ => None,
        };
        let text = text.unwrap_or_else(|| Credential::mint(TenantId::DEFAULT));
        self.data.set_token(&text)?;
        self.add_token(
            credential(&text),
            self.operator_token(self.data.id()?, "data folder"),
        )
        .await
    }

    fn operator_token(&self, id: Name, name: &str) -> Token {
        Token {
            id,
            name: Label::unchecked(name.to_owned()),
            roles: [Role::Operator].into(),
            created_at: self.clock.now(),
            expires_at: None,
        }
    }

    async fn add_token(&self, credential: Credential, token: Token) -> Result<()> {
        let roles: Vec<_> = token.roles.iter().map(Role::to_string).collect();
        let detail = format!("{}: {}", token.name, roles.join(", "));
        self.store
            .write(
                Audited::new(
                    "create-token",
                    token.id.clone(),
                    AddToken(credential, token),
                )
                .detail(detail),
            )
            .await
    }

    /// No caller can give a role that it lacks.
    pub async fn create_token(&self, caller: &Caller, new: NewToken) -> Result<Minted> {
        new.roles
            .iter()
            .try_for_each(|&role| caller.require(role, "give it"))?;
        if new.roles.contains(&Role::Operator) && caller.tenant != TenantId::DEFAULT {
            return Err(
                Code::InvalidInput.error("an operator's token belongs to the tenant `default`")
            );
        }
        self.mint_token(caller.tenant, new).await
    }

    pub(super) async fn mint_token(&self, tenant: TenantId, new: NewToken) -> Result<Minted> {
        if new.roles.is_empty() {
            return Err(Code::InvalidInput.error("a token needs a role"));
        }
        let (now, token) = (self.clock.now(), Credential::mint(tenant));
        let expiry =
            |text: String| now.limit_after(hibernal_when::duration(&text)?, "a token's life");
        let about = Token {
            id: Name::random(),
            name: new.name,
            roles: new.roles,
            created_at: now,
            expires_at: new.expires_in.map(expiry).transpose()?,
        };
        self.add_token(Credential::of(&token), about.clone())
            .await?;
        Ok(Minted { about, token })
    }

    /// By id. Only the operator sees the operator's.
    pub async fn tokens(&self, caller: &Caller) -> Result<Vec<Token>> {
        let mut tokens = self.store.tokens(caller.tenant).await?;
        tokens.retain(|token| token.roles.iter().all(|&role| caller.has(role)));
        Ok(tokens)
    }

    /// It stops working at once on this node, and within a second on others.
    pub async fn revoke_token(&self, caller: &Caller, id: Name) -> Result<()> {
        let token = self
            .tokens(caller)
            .await?
            .into_iter()
            .find(|token| token.id == id);
        let token = token.ok_or_else(|| Code::NotFound.error(format!("there is no token {id}")))?;
        let revoke = Audited::new("revoke-token", &token.id, RevokeToken(caller.tenant, id));
        self.store
            .write(revoke.detail(token.name.to_string()))
            .await?;
        let mut recent = self.tokens.recent();
        recent.revocations += 1;
        recent
            .callers
            .retain(|_, (_, known)| known.token.id != token.id);
        Ok(())
    }

    /// Newest first, from before the entry with this number.
    pub async fn audit(
        &self,
        tenant: TenantId,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<AuditEntry>> {
        self.store
            .audit(tenant, before.unwrap_or(i64::MAX), limit)
            .await
    }
}
