//! Makes one HTTP request, exactly as the guest wrote it, and reads the whole response.

use std::error::Error as _;
use std::io::ErrorKind;
use std::num::NonZero;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lru::LruCache;
use reqwest::dns::{Addrs, Resolve, Resolving};
use rustls::crypto::CryptoProvider;
use tokio::time::timeout;
use url::{Host, Url};

use crate::Range;
use crate::guest::http::{ErrorCode, Request, Response};
use crate::limits::{HTTP_BODY_BYTES, HTTP_HEADER_BYTES};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// To the first byte, and between bytes, unless the guest sets its own.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const WHOLE_TIMEOUT: Duration = Duration::from_secs(60 * 60);

const CLIENTS: NonZero<usize> = NonZero::new(64).unwrap();

/// A client for each set of granted private ranges, so that no request is given a pooled connection
/// which it could not have made. Each is made at first need, since that reads the system's certificates.
pub struct HttpClient(Mutex<LruCache<Vec<Range>, reqwest::Client>>);

impl Default for HttpClient {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(CLIENTS)))
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum Unsent {
    #[error("its address is in {0}")]
    Private(Range),
    #[error("{0:?}")]
    Failed(ErrorCode),
}

impl From<ErrorCode> for Unsent {
    fn from(code: ErrorCode) -> Self {
        Self::Failed(code)
    }
}

/// Gives only the addresses that pass, so that the one which was checked is the one connected to.
struct Resolver(Arc<[Range]>);

impl Resolve for Resolver {
    fn resolve(&self, name: reqwest::dns::Name) -> Resolving {
        let granted = self.0.clone();
        Box::pin(async move {
            let (mut admitted, mut refusal) = (Vec::new(), None);
            for address in tokio::net::lookup_host((name.as_str(), 0)).await? {
                match Range::admit(&granted, address.ip()) {
                    Ok(()) => admitted.push(address),
                    Err(range) => _ = refusal.get_or_insert(range),
                }
            }
            match refusal.filter(|_| admitted.is_empty()) {
                Some(range) => Err(Unsent::Private(range).into()),
                None => Ok(Box::new(admitted.into_iter()) as Addrs),
            }
        })
    }
}

impl HttpClient {
    /// `private` are the ranges that are granted for the URL's port.
    pub async fn send(
        &self,
        url: &Url,
        request: Request,
        private: Vec<Range>,
    ) -> Result<Response, Unsent> {
        #[cfg(test)]
        if let Some(response) = super::seam::request(&request).await {
            return Ok(response);
        }
        // An address is not resolved.
        match url.host() {
            Some(Host::Ipv4(address)) => Range::admit(&private, address.into()),
            Some(Host::Ipv6(address)) => Range::admit(&private, address.into()),
            _ => Ok(()),
        }
        .map_err(Unsent::Private)?;
        let client = {
            let mut clients = self.0.lock().expect("no panic holds this lock");
            clients
                .try_get_or_insert_ref(&private[..], || build(&private))?
                .clone()
        };
        let method = request
            .method
            .parse()
            .map_err(|_| ErrorCode::HttpRequestMethodInvalid)?;
        let mut builder = client.request(method, url.clone()).timeout(WHOLE_TIMEOUT);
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
            return Err(
                ErrorCode::HttpResponseHeaderSectionSize(Some(HTTP_HEADER_BYTES as u32)).into(),
            );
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
                return Err(ErrorCode::HttpResponseBodySize(Some(HTTP_BODY_BYTES as u64)).into());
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
fn build(private: &[Range]) -> Result<reqwest::Client, Unsent> {
    choose_tls_provider();
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_proxy()
        .dns_resolver(Resolver(private.into()))
        .connect_timeout(CONNECT_TIMEOUT)
        .user_agent(concat!("hibernal/", env!("CARGO_PKG_VERSION")))
        .build()
        .map_err(classify)
}

fn classify(error: reqwest::Error) -> Unsent {
    // The URL may hold a credential.
    let error = error.without_url();
    let causes = || std::iter::successors(error.source(), |&cause| cause.source());
    if let Some(refusal) = causes().find_map(|cause| cause.downcast_ref::<Unsent>()) {
        return refusal.clone();
    }
    Unsent::Failed(
        match causes()
            .find_map(|cause| cause.downcast_ref::<std::io::Error>())
            .map(std::io::Error::kind)
        {
            Some(ErrorKind::ConnectionRefused) => ErrorCode::ConnectionRefused,
            Some(ErrorKind::ConnectionReset | ErrorKind::BrokenPipe) => {
                ErrorCode::ConnectionTerminated
            }
            Some(ErrorKind::UnexpectedEof) if !error.is_connect() => {
                ErrorCode::HttpResponseIncomplete
            }
            _ if error.is_timeout() && error.is_connect() => ErrorCode::ConnectionTimeout,
            _ if error.is_timeout() => ErrorCode::HttpResponseTimeout,
            _ => {
                let causes: Vec<_> = causes().map(ToString::to_string).collect();
                ErrorCode::InternalError(Some(format!("{error}: {}", causes.join(": "))))
            }
        },
    )
}
