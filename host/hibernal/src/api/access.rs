use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use hibernal_engine::{
    Account, AuditEntry, Engine, Error, Minted, Name, NewToken, QuotaChange, Role, Token,
};
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Body, Route};
use super::paging::{Page, Paging};
use super::problem::Problem;
use super::{Api, Reply, Who};

pub fn routes() -> OpenApiRouter<Arc<Engine>> {
    OpenApiRouter::new()
        .routes(routes!(show_caller))
        .routes(routes!(list_tenants, create_tenant))
        .routes(routes!(set_quotas))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(audit))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Me {
    pub tenant: Name,
    pub zone: String,
    pub token: Token,
    /// The token's own, and those that they include.
    pub roles: Vec<Role>,
}

/// Show whose token this is, and what it may do
#[utoipa::path(get, path = "/v1/me", security(("token" = [])), responses((status = 200, body = Me)))]
async fn show_caller(State(engine): Api, caller: Who) -> Reply<Me> {
    let account = engine.account(caller.tenant).await?;
    let roles = Role::VARIANTS.iter().flat_map(|name| name.parse());
    Ok(Json(Me {
        tenant: account.name,
        zone: account.zone,
        token: caller.token.clone(),
        roles: roles.filter(|&role| caller.has(role)).collect(),
    }))
}

/// List tenants, by name, with their quotas and usage
#[utoipa::path(get, path = "/v1/tenants", security(("token" = ["operator"])), params(Paging), responses((status = 200, body = Page<Account>)))]
async fn list_tenants(State(engine): Api, paging: Paging) -> Reply<Page<Account>> {
    let accounts = engine
        .accounts(&paging.after_name()?, paging.to_fetch())
        .await?;
    Ok(paging.page(accounts, |it| it.name.clone()))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTenant {
    pub name: Name,
    /// UTC unless given.
    #[schema(example = "Europe/Berlin")]
    pub zone: Option<String>,
    #[serde(default, deserialize_with = "hibernal_engine::object")]
    pub quotas: QuotaChange,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedTenant {
    #[serde(flatten)]
    pub account: Account,
    /// An admin's token, which is given only this once.
    pub token: String,
}

/// Make a tenant, and its first token
#[utoipa::path(
    post, path = "/v1/tenants", security(("token" = ["operator"])), request_body = NewTenant,
    responses((status = 201, body = CreatedTenant)),
)]
async fn create_tenant(
    State(engine): Api,
    Body(new): Body<NewTenant>,
) -> Result<(StatusCode, Json<CreatedTenant>), Problem> {
    let zone = hibernal_when::zone(new.zone.as_deref().unwrap_or("UTC")).map_err(Error::from)?;
    let (tenant, Minted { token, .. }) = engine.create_tenant(new.name, zone, new.quotas).await?;
    let account = engine.account(tenant).await?;
    Ok((StatusCode::CREATED, Json(CreatedTenant { account, token })))
}

/// Change the tenant's quotas
#[utoipa::path(
    put, path = "/v1/tenant/quotas", security(("token" = ["operator"])), request_body = QuotaChange,
    responses((status = 200, body = Account)),
)]
async fn set_quotas(
    State(engine): Api,
    caller: Who,
    Body(change): Body<QuotaChange>,
) -> Reply<Account> {
    Ok(Json(engine.set_quotas(caller.tenant, change).await?))
}

/// List tokens, by id. No route gives a token's text back
#[utoipa::path(get, path = "/v1/tokens", security(("token" = ["admin"])), params(Paging), responses((status = 200, body = Page<Token>)))]
async fn list_tokens(State(engine): Api, caller: Who, paging: Paging) -> Reply<Page<Token>> {
    let (after, mut tokens) = (paging.after_name()?, engine.tokens(&caller).await?);
    tokens.retain(|token| token.id.as_str() > after.as_str());
    Ok(paging.page(tokens, |it| it.id.clone()))
}

/// Make a token
#[utoipa::path(
    post, path = "/v1/tokens", security(("token" = ["admin"])), request_body = NewToken,
    responses((status = 201, body = Minted)),
)]
async fn create_token(
    State(engine): Api,
    caller: Who,
    Body(new): Body<NewToken>,
) -> Result<(StatusCode, Json<Minted>), Problem> {
    Ok((
        StatusCode::CREATED,
        Json(engine.create_token(&caller, new).await?),
    ))
}

/// Revoke a token
#[utoipa::path(delete, path = "/v1/tokens/{id}", security(("token" = ["admin"])), params(("id" = Name, Path)), responses((status = 204)))]
async fn revoke_token(
    State(engine): Api,
    caller: Who,
    Route(id): Route<Name>,
) -> Result<StatusCode, Problem> {
    engine.revoke_token(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read the audit log, newest first
#[utoipa::path(get, path = "/v1/audit", security(("token" = ["admin"])), params(Paging), responses((status = 200, body = Page<AuditEntry>)))]
async fn audit(State(engine): Api, caller: Who, paging: Paging) -> Reply<Page<AuditEntry>> {
    let entries = engine
        .audit(caller.tenant, paging.after()?, paging.to_fetch())
        .await?;
    Ok(paging.page(entries, |it| it.number))
}
