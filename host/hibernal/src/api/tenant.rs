use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use hibernal_engine::{Account, Engine, Error, Name, Role, Variable};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Body, Route};
use super::paging::{Page, Paging};
use super::problem::Problem;
use super::{Api, Reply, Who};

pub fn routes() -> OpenApiRouter<Arc<Engine>> {
    OpenApiRouter::new()
        .routes(routes!(show_tenant, set_zone))
        .routes(routes!(list_variables))
        .routes(routes!(show_variable, set_variable, delete_variable))
        .routes(routes!(list_secrets))
        .routes(routes!(set_secret, delete_secret))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Tenant {
    #[serde(flatten)]
    pub account: Account,
    /// Anyone who has this URL can report receipts, so only a token with the `publish` role sees it.
    pub receipts_url: Option<String>,
}

/// Show the tenant's zone, quotas and usage
#[utoipa::path(get, path = "/v1/tenant", security(("token" = ["read"])), responses((status = 200, body = Tenant)))]
async fn show_tenant(State(engine): Api, caller: Who) -> Reply<Tenant> {
    Ok(Json(Tenant {
        account: engine.account(caller.tenant).await?,
        receipts_url: caller
            .has(Role::Publish)
            .then(|| engine.receipts_url(caller.tenant)),
    }))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewZone {
    #[schema(example = "Europe/Berlin")]
    pub zone: String,
}

/// Set the zone in which waits and schedules read times
#[utoipa::path(put, path = "/v1/tenant", security(("token" = ["admin"])), request_body = NewZone, responses((status = 200, body = Tenant)))]
async fn set_zone(State(engine): Api, caller: Who, Body(new): Body<NewZone>) -> Reply<Tenant> {
    engine
        .set_zone(
            caller.tenant,
            hibernal_when::zone(&new.zone).map_err(Error::from)?,
        )
        .await?;
    show_tenant(State(engine), caller).await
}

/// List variables, by name
#[utoipa::path(get, path = "/v1/variables", security(("token" = ["read"])), params(Paging), responses((status = 200, body = Page<Variable>)))]
async fn list_variables(State(engine): Api, caller: Who, paging: Paging) -> Reply<Page<Variable>> {
    Ok(paging.page(
        engine
            .variables(caller.tenant, &paging.after_name()?, paging.to_fetch())
            .await?,
        |it| it.name.clone(),
    ))
}

/// Show a variable
#[utoipa::path(get, path = "/v1/variables/{name}", security(("token" = ["read"])), params(("name" = Name, Path)), responses((status = 200, body = Variable)))]
async fn show_variable(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
) -> Reply<Variable> {
    Ok(Json(engine.variable(caller.tenant, &name).await?))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewValue {
    pub value: hibernal_engine::Json,
    /// Set it only if this is still its version. Zero means that it is not set.
    #[serde(default, deserialize_with = "whole_number")]
    pub if_version: Option<i64>,
}

/// In JSON Schema `7.0` is an integer, and some clients write every number so.
fn whole_number<'de, D: Deserializer<'de>>(from: D) -> Result<Option<i64>, D::Error> {
    let whole = |number: serde_json::Number| {
        let fits = |float: &f64| float.fract() == 0.0 && float.abs() < i64::MAX as f64;
        let from_float = || number.as_f64().filter(fits).map(|float| float as i64);
        number
            .as_i64()
            .or_else(from_float)
            .ok_or_else(|| D::Error::custom(format!("{number} is not a whole number of 64 bits")))
    };
    Option::deserialize(from)?.map(whole).transpose()
}

/// Set a variable, which wakes and starts the runs that wait for its change
#[utoipa::path(
    put, path = "/v1/variables/{name}", security(("token" = ["operate"])), params(("name" = Name, Path)), request_body = NewValue,
    responses((status = 200, body = Variable)),
)]
async fn set_variable(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
    Body(new): Body<NewValue>,
) -> Reply<Variable> {
    Ok(Json(
        engine
            .set_variable(caller.tenant, name, new.value, new.if_version)
            .await?,
    ))
}

/// Delete a variable
#[utoipa::path(delete, path = "/v1/variables/{name}", security(("token" = ["operate"])), params(("name" = Name, Path)), responses((status = 204)))]
async fn delete_variable(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
) -> Result<StatusCode, Problem> {
    engine.delete_variable(caller.tenant, name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the names of secrets. No route gives a value back
#[utoipa::path(get, path = "/v1/secrets", security(("token" = ["read"])), params(Paging), responses((status = 200, body = Page<Name>)))]
async fn list_secrets(State(engine): Api, caller: Who, paging: Paging) -> Reply<Page<Name>> {
    Ok(paging.page(
        engine
            .secret_names(caller.tenant, &paging.after_name()?, paging.to_fetch())
            .await?,
        Name::clone,
    ))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSecret {
    #[schema(min_length = 1)]
    pub value: String,
}

/// Set a secret, which is stored encrypted
#[utoipa::path(put, path = "/v1/secrets/{name}", security(("token" = ["admin"])), params(("name" = Name, Path)), request_body = NewSecret, responses((status = 204)))]
async fn set_secret(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
    Body(new): Body<NewSecret>,
) -> Result<StatusCode, Problem> {
    engine
        .set_secret(caller.tenant, name, Some(&new.value))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete a secret
#[utoipa::path(delete, path = "/v1/secrets/{name}", security(("token" = ["admin"])), params(("name" = Name, Path)), responses((status = 204)))]
async fn delete_secret(
    State(engine): Api,
    caller: Who,
    Route(name): Route<Name>,
) -> Result<StatusCode, Problem> {
    engine.set_secret(caller.tenant, name, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
