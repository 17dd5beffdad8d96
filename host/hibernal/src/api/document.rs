//! What every route has in common, added to the OpenAPI document once.

use axum::http::Method;
use utoipa::OpenApi;
use utoipa::openapi::path::Operation;
use utoipa::openapi::schema::{AllOfBuilder, AnyOfBuilder, Object, ObjectBuilder, Schema, Type};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};

use super::guard;
use super::problem::{self, Problem};

#[derive(OpenApi)]
#[openapi(
    info(title = "hibernal", description = "Deploy workflows, and start, signal and steer their runs. \
        Each operation's `security` names the role that its token needs. \
        The operator acts for a tenant with the header `Hibernal-Tenant: NAME`."),
    components(schemas(Problem, hibernal_engine::Action, hibernal_engine::WaitKind)),
    security(("token" = [])),
)]
struct Common;

const ERRORS: [(&str, &str); 9] = [
    ("400", "The request is malformed."),
    ("401", "The token is missing or wrong."),
    ("403", "The token lacks the role."),
    ("404", "Something that it names does not exist."),
    ("409", "It does not fit the present state."),
    ("413", "It is past a limit."),
    (
        "422",
        "Its idempotency key was used for a different request.",
    ),
    (
        "429",
        "The tenant is past a quota, or its rate of requests.",
    ),
    ("503", "The database failed. Trying again may work."),
];

/// A rule between two fields, which a derived schema cannot state.
fn start_needs_key() -> Schema {
    let no_start = ObjectBuilder::new().property("start", Object::with_type(Type::Null));
    let has_key = ObjectBuilder::new()
        .property("key", Object::with_type(Type::String))
        .required("key");
    Schema::AnyOf(AnyOfBuilder::new().item(no_start).item(has_key).build())
}

pub fn complete(routes: openapi::OpenApi) -> openapi::OpenApi {
    let mut document = Common::openapi().merge_from(routes);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", bearer);
    if let Some(event) = components.schemas.get_mut("Event") {
        *event = AllOfBuilder::new()
            .item(event.clone())
            .item(start_needs_key())
            .into();
    }
    for (_, _, operation) in operations(&mut document) {
        let role = guard::role_of(operation).map(|role| role.to_string());
        operation.security = Some(vec![SecurityRequirement::new("token", role)]);
        for (status, description) in ERRORS {
            let content = Content::new(Some(Ref::from_schema_name("Problem")));
            let response = ResponseBuilder::new()
                .description(description)
                .content(problem::MEDIA_TYPE, content);
            operation
                .responses
                .responses
                .insert(status.to_owned(), response.build().into());
        }
    }
    document
}

/// Each with its path and its method.
pub fn operations(
    document: &mut openapi::OpenApi,
) -> impl Iterator<Item = (&str, Method, &mut Operation)> {
    document.paths.paths.iter_mut().flat_map(|(path, item)| {
        let methods = [
            (Method::GET, &mut item.get),
            (Method::PUT, &mut item.put),
            (Method::POST, &mut item.post),
            (Method::PATCH, &mut item.patch),
            (Method::DELETE, &mut item.delete),
        ];
        (methods.into_iter())
            .filter_map(|(method, operation)| Some((path.as_str(), method, operation.as_mut()?)))
    })
}
