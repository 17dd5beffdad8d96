//! The web console's files, its sign-in, and its way to the API.
//!
//! Signing in splits the token into two halves that mean nothing apart. One is a cookie that scripts
//! cannot read. The page keeps the other and sends it in a header, which another site can neither know nor
//! set. So the server stores no session, any node takes it, and it ends when the token is revoked.

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine as _};
use hibernal_engine::Code;
use rust_embed::Embed;
use tower_service::Service;

use crate::api::{guard::bearer, problem::Problem};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";
const CSRF_HEADER: &str = "x-csrf-token";
const SESSION_SECONDS: u32 = 12 * 60 * 60;

#[derive(Embed)]
#[folder = "console"]
struct Files;

pub fn routes(api: Router) -> Router {
    Router::new()
        .route("/", get(Redirect::temporary("console/")))
        .route("/console", get(Redirect::temporary("console/")))
        .route(
            "/console/",
            get(|headers| file(Path("index.html".into()), headers)),
        )
        .route("/console/session", post(sign_in).delete(sign_out))
        .route("/console/v1/{*route}", any(call_api))
        .route("/console/{*file}", get(file))
        .layer(map_response(guard))
        .with_state(api)
}

async fn guard(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        let headers = response.headers_mut();
        headers
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn file(Path(name): Path<String>, headers: HeaderMap) -> Result<Response, Problem> {
    let file =
        Files::get(&name).ok_or_else(|| Code::NotFound.error("the console has no such file"))?;
    let tag = format!("\"{}\"", BASE64.encode(file.metadata.sha256_hash()));
    let is_cached = headers
        .get(header::IF_NONE_MATCH)
        .is_some_and(|held| *held == tag);
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &tag),
    ];
    Ok(match is_cached {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, file.data).into_response(),
    })
}

/// Takes the token as the API does, and answers with the page's half.
async fn sign_in(State(api): State<Router>, headers: HeaderMap) -> Result<Response, Problem> {
    let token = bearer(&headers)?;
    crate::client::Client::in_process(api, token)
        .identify()
        .await?;
    let pad: Vec<u8> = token.bytes().map(|_| rand::random()).collect();
    let rest = BASE64.encode(xor(token.as_bytes(), &pad));
    Ok((cookie(&headers, &rest, SESSION_SECONDS), BASE64.encode(pad)).into_response())
}

async fn sign_out(headers: HeaderMap) -> Result<Response, Problem> {
    if !headers.contains_key(CSRF_HEADER) {
        return Err(signed_out());
    }
    Ok((StatusCode::NO_CONTENT, cookie(&headers, "", 0)).into_response())
}

/// With no `Path` it goes to the console's folder alone, wherever a proxy has put that, and never to a run's link.
fn cookie(request: &HeaderMap, value: &str, seconds: u32) -> [(header::HeaderName, String); 1] {
    let origin = request.get(header::ORIGIN).map(HeaderValue::as_bytes);
    let secure = match origin {
        Some(origin) if origin.starts_with(b"https:") => "; Secure",
        _ => "",
    };
    let name = cookie_name(request);
    [(
        header::SET_COOKIE,
        format!("{name}={value}; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"),
    )]
}

/// Browsers share cookies between the ports of a host, and two servers would sign each other out.
fn cookie_name(request: &HeaderMap) -> String {
    let host = request
        .get(header::HOST)
        .and_then(|host| host.to_str().ok());
    let port = host.and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok());
    format!("hibernal-{}", port.unwrap_or(0))
}

async fn call_api(
    State(mut api): State<Router>,
    mut request: Request,
) -> Result<Response, Problem> {
    let credentials = credentials(request.headers()).ok_or_else(signed_out)?;
    request
        .headers_mut()
        .insert(header::AUTHORIZATION, credentials);
    let uri = request
        .uri()
        .path_and_query()
        .map_or("", |uri| uri.as_str());
    *request.uri_mut() = uri["/console".len()..]
        .parse::<Uri>()
        .expect("it is the rest of a URI");
    // The outer route's parameters would be taken for the API's.
    request.extensions_mut().clear();
    let Ok(response) = api.call(request).await;
    Ok(response)
}

fn credentials(headers: &HeaderMap) -> Option<HeaderValue> {
    let (name, lines) = (cookie_name(headers), headers.get_all(header::COOKIE));
    let mut cookies = lines
        .iter()
        .flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let rest = cookies.find_map(|cookie| {
        cookie
            .trim_ascii()
            .strip_prefix(name.as_bytes())?
            .strip_prefix(b"=")
    })?;
    let (rest, pad) = (
        BASE64.decode(rest).ok()?,
        BASE64.decode(headers.get(CSRF_HEADER)?).ok()?,
    );
    let mut value = HeaderValue::from_bytes(&[b"Bearer ", &xor(&rest, &pad)[..]].concat()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn xor(bytes: &[u8], pad: &[u8]) -> Vec<u8> {
    bytes
        .iter()
        .zip(pad)
        .map(|(byte, pad)| byte ^ pad)
        .collect()
}

fn signed_out() -> Problem {
    Code::Unauthorized
        .error("sign in to the console first")
        .into()
}
