//! Makes one HTTP request, exactly as the guest wrote it, and reads the whole response.

use std::error::Error as _;
use std::io::ErrorKind;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::crypto::CryptoProvider;
use tokio::time::timeout;

use crate::guest::http::{ErrorCode, Request, Response};
use crate::limits::{HTTP_BODY_BYTES, HTTP_HEADER_BYTES};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// To the first byte, and between bytes, unless the guest sets its own.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const WHOLE_TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// Made at first need, since it reads the system's certificates.
#[derive(Default)]
pub struct HttpClient(OnceLock<Result<reqwest::Client, ErrorCode>>);

impl HttpClient {
    pub async fn send(&self, request: Request) -> Result<Response, ErrorCode> {
        #[cfg(test)]
        if let Some(response) = super::seam::request(&request).await {
            return Ok(response);
        }
        let client = self.0.get_or_init(build).clone()?;
        let method = request
            .method
            .parse()
            .map_err(|_| ErrorCode::HttpRequestMethodInvalid)?;
        let mut builder = client.request(method, request.url).timeout(WHOLE_TIMEOUT);
        for (name, value) in request.headers {
            builder = builder.header(name, value);
        }
        let timeouts = request.timeouts;
        let or_default = |nanos: Option<u64>| nanos.map_or(DEFAULT_TIMEOUT, Duration::from_nanos);
        // reqwest cannot time one request's connecting, so that allowance adds to this one.
        let to_first_byte =
            or_default(timeouts.first_byte) + Duration::from_nanos(timeouts.connect.unwrap_or(0));
        let sending = timeout(to_first_byte, builder.body(request.body).send());
        let mut incoming = sending
            .await
            .map_err(|_| ErrorCode::HttpResponseTimeout)?
            .map_err(classify)?;

        let headers = incoming
            .headers()
            .iter()
            .map(|(name, value)| (name.to_string(), value.as_bytes().to_vec()));
        let mut response = Response {
            status: incoming.status().as_u16(),
            headers: headers.collect(),
            body: Vec::new(),
        };
        if crate::guest::http::header_bytes(&response.headers) > HTTP_HEADER_BYTES {
            return Err(ErrorCode::HttpResponseHeaderSectionSize(Some(
                HTTP_HEADER_BYTES as u32,
            )));
        }
        loop {
            let reading = timeout(or_default(timeouts.between_bytes), incoming.chunk());
            let Some(chunk) = reading
                .await
                .map_err(|_| ErrorCode::ConnectionReadTimeout)?
                .map_err(classify)?
            else {
                return Ok(response);
            };
            if response.body.len() + chunk.len() > HTTP_BODY_BYTES {
                return Err(ErrorCode::HttpResponseBodySize(Some(
                    HTTP_BODY_BYTES as u64,
                )));
            }
            response.body.extend_from_slice(&chunk);
        }
    }
}

/// reqwest and rustls need this before a client is built.
pub fn choose_tls_provider() -> Arc<CryptoProvider> {
    #[allow(
        deprecated,
        reason = "it lacks post-quantum key exchange, but the other provider adds minutes of C to a build"
    )]
    let provider = rustls::crypto::ring::default_provider();
    _ = provider.install_default();
    CryptoProvider::get_default()
        .expect("it is installed")
        .clone()
}

/// A redirect or a proxy would reach a host that was not granted, and a retry could double an effect.
fn build() -> Result<reqwest::Client, ErrorCode> {
    choose_tls_provider();
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_proxy()
        .connect_timeout(CONNECT_TIMEOUT)
        .user_agent(concat!("hibernal/", env!("CARGO_PKG_VERSION")))
        .build()
        .map_err(classify)
}

fn classify(error: reqwest::Error) -> ErrorCode {
    // The URL may hold a credential.
    let error = error.without_url();
    let causes = || std::iter::successors(error.source(), |&cause| cause.source());
    match causes()
        .find_map(|cause| cause.downcast_ref::<std::io::Error>())
        .map(std::io::Error::kind)
    {
        Some(ErrorKind::ConnectionRefused) => ErrorCode::ConnectionRefused,
        Some(ErrorKind::ConnectionReset | ErrorKind::BrokenPipe) => ErrorCode::ConnectionTerminated,
        Some(ErrorKind::UnexpectedEof) if !error.is_connect() => ErrorCode::HttpResponseIncomplete,
        _ if error.is_timeout() && error.is_connect() => ErrorCode::ConnectionTimeout,
        _ if error.is_timeout() => ErrorCode::HttpResponseTimeout,
        _ => {
            let causes: Vec<_> = causes().map(ToString::to_string).collect();
            ErrorCode::InternalError(Some(format!("{error}: {}", causes.join(": "))))
        }
    }
}
