//! API tokens, by the hash of their text.

use super::sql::{FromRow, Row, sql};
use super::{Store, Tx, Write, damaged};
use crate::access::Credential;
use crate::{Code, Json, Name, Result, TenantId, Token, limits};

impl FromRow for Token {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take("token")?,
            name: row.take("name")?,
            roles: serde_json::from_str(&row.take::<String>("roles")?).map_err(damaged)?,
            created_at: row.take("created_at")?,
            expires_at: row.take("expires_at")?,
        })
    }
}

impl Store {
    pub(crate) async fn token(
        &self,
        Credential { tenant, hash }: Credential,
    ) -> Result<Option<Token>> {
        let sql = "SELECT * FROM tokens WHERE tenant = $1 AND hash = $2 AND revoked = 0";
        sql!(sql, tenant, hash).one(&self.pool).await
    }

    pub(crate) async fn was_revoked(
        &self,
        Credential { tenant, hash }: Credential,
    ) -> Result<bool> {
        let sql = "SELECT revoked FROM tokens WHERE tenant = $1 AND hash = $2";
        Ok(sql!(sql, tenant, hash).value(&self.pool).await? == Some(true))
    }

    /// By id. [`limits::TOKENS`] keeps them few.
    pub async fn tokens(&self, tenant: TenantId) -> Result<Vec<Token>> {
        let sql = "SELECT * FROM tokens WHERE tenant = $1 AND revoked = 0";
        let mut tokens: Vec<Token> = sql!(sql, tenant).all(&self.pool).await?;
        tokens.sort_by(|one, other| one.id.cmp(&other.id));
        Ok(tokens)
    }
}

/// It takes the place of one with the same id.
pub(crate) struct AddToken(pub Credential, pub Token);

impl Write for AddToken {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.0.tenant
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        let Self(Credential { tenant, hash }, token) = self;
        // The operator's are not counted, so that nothing keeps a server from starting.
        if !token.roles.contains(&crate::Role::Operator) {
            let count = sql!(
                "SELECT COUNT(*) FROM tokens WHERE tenant = $1 AND revoked = 0",
                *tenant
            );
            if count.value(tx.db()).await? >= Some(limits::TOKENS) {
                return Err(Code::TooLarge.error(format!(
                    "a tenant can have {} tokens; revoke some",
                    limits::TOKENS
                )));
            }
        }
        sql!(
            "INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6, $7, 0)
             ON CONFLICT (tenant, token) DO UPDATE SET hash = $3, created_at = $6, revoked = 0",
            *tenant,
            token.id,
            hash,
            token.name,
            Json::of(&token.roles),
            token.created_at,
            token.expires_at
        )
        .on(tx.db())
        .await
        .map(drop)
    }
}

/// The row stays, so that a data folder which still has the text does not bring it back.
pub struct RevokeToken(pub TenantId, pub Name);

impl Write for RevokeToken {
    type Output = ();

    fn tenant(&self) -> TenantId {
        self.0
    }

    async fn apply(&self, tx: &mut Tx<'_>) -> Result<()> {
        sql!(
            "UPDATE tokens SET revoked = 1 WHERE tenant = $1 AND token = $2",
            self.0,
            self.1
        )
        .on(tx.db())
        .await
        .map(drop)
    }
}
