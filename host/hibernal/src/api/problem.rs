//! Errors, as RFC 9457 has them.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hibernal_engine::{Code, Error};
use serde::{Deserialize, Serialize};

pub const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Problem {
    r#type: String,
    title: String,
    status: u16,
    pub detail: String,
    pub code: Code,
}

fn status_of(code: Code) -> StatusCode {
    match code {
        Code::InvalidInput | Code::InvalidTime | Code::InvalidComponent | Code::CompileLimit => {
            StatusCode::BAD_REQUEST
        }
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden | Code::Denied => StatusCode::FORBIDDEN,
        Code::QuotaExceeded | Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::Conflict | Code::RunEnded | Code::WorkflowInactive => StatusCode::CONFLICT,
        Code::LinkSpent => StatusCode::GONE,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::KeyReused | Code::Refused => StatusCode::UNPROCESSABLE_ENTITY,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl Problem {
    pub fn status(&self) -> StatusCode {
        status_of(self.code)
    }
}

impl From<Error> for Problem {
    fn from(Error { code, message }: Error) -> Self {
        Self {
            r#type: format!("urn:hibernal:error:{code}"),
            title: code.to_string().replace('-', " "),
            status: status_of(code).as_u16(),
            detail: message,
            code,
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let advice = match self.code {
            Code::Unauthorized => Some((header::WWW_AUTHENTICATE, "Bearer")),
            Code::RateLimited => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        let mut response = (
            self.status(),
            [(header::CONTENT_TYPE, MEDIA_TYPE)],
            axum::Json(self),
        )
            .into_response();
        if let Some((name, value)) = advice {
            response
                .headers_mut()
                .insert(name, HeaderValue::from_static(value));
        }
        response
    }
}
