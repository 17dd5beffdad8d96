//! The one way out for HTTP. A request is held to the grants as they are when it is sent.
//!
//! The client follows no redirect. A step that does makes a new request, which comes through here again.

use url::Url;

use super::Shared;
use super::http_client::Unsent;
use crate::grants::Need;
use crate::guest::http::{ErrorCode, Request, Response};
use crate::secrets::{self, Mask};
use crate::store::Warn;
use crate::{Code, Error, Grants, Name, Result, RunKey, TenantId, limits, ops};

/// A denial, with the code that a guest gets for it; or the request's own outcome.
type Sent = Result<Result<Response, ErrorCode>, (ErrorCode, Error)>;

impl Shared {
    /// A denial goes to the run's timeline, since WASI's codes have no room for advice.
    pub(super) async fn send_for(
        &self,
        run: &RunKey,
        request: Request,
    ) -> Result<Response, ErrorCode> {
        let store = &self.engine.store;
        let sent = match self.until_stored(|| store.grants_of(run)).await {
            Ok(grants) => self.send_as_run(run, &grants, request).await,
            Err(error) => Err(denied(error)),
        };
        match sent {
            Ok(outcome) => outcome,
            Err((code, denial)) => {
                _ = store.write(Warn(run.clone(), denial.message)).await;
                Err(code)
            }
        }
    }

    async fn send_as_run(&self, run: &RunKey, grants: &Grants, mut request: Request) -> Sent {
        let mask = self.fill_in_secrets(run, grants, &mut request).await?;
        self.send_granted(grants, request, &mask).await
    }

    /// Gives the values that took the place of references in its headers.
    pub(super) async fn fill_in_secrets(
        &self,
        run: &RunKey,
        grants: &Grants,
        request: &mut Request,
    ) -> Result<Mask, (ErrorCode, Error)> {
        let (url, mut mask) = (parse(request)?, Mask::default());
        let mut header_bytes = crate::guest::http::header_bytes(&request.headers);
        for (_, value) in &mut request.headers {
            let mut done = 0;
            while let Some((name, at)) =
                secrets::find_reference(&self.engine.keys, run, &value[done..])
            {
                let secret = self
                    .until_stored(|| self.secret_for(run.tenant, grants, &name, &url))
                    .await
                    .map_err(denied)?;
                header_bytes += secret.len();
                limits::check_bytes(
                    header_bytes,
                    2 * limits::HTTP_HEADER_BYTES,
                    "the headers, with their secrets,",
                )
                .map_err(denied)?;
                value.splice(done + at.start..done + at.end, secret.bytes());
                done += at.start + secret.len();
                mask.add(&secret);
            }
        }
        Ok(mask)
    }

    pub(super) async fn secret_for(
        &self,
        tenant: TenantId,
        grants: &Grants,
        name: &Name,
        url: &Url,
    ) -> Result<String> {
        Need::SecretHeader(name, Some(url)).check(&[grants, &self.config.grants])?;
        ops::read_secret(&self.engine.store, &self.engine.keys, tenant, name).await
    }

    /// `mask` has the secrets in its headers, which a server may echo.
    pub(super) async fn send_granted(
        &self,
        grants: &Grants,
        request: Request,
        mask: &Mask,
    ) -> Sent {
        let (url, grants) = (parse(&request)?, [grants, &self.config.grants]);
        Need::Http(&url).check(&grants).map_err(denied)?;
        let port = url.port_or_known_default().unwrap_or(0);
        let private = grants.iter().flat_map(|grants| &grants.private).copied();
        let private = private.filter(|range| range.has_port(port)).collect();
        match self.dispatcher.client.send(&url, request, private).await {
            Ok(mut response) => {
                let values = response.headers.iter_mut().map(|(_, value)| value);
                values.chain([&mut response.body]).for_each(|bytes| mask.bytes(bytes));
                Ok(Ok(response))
            }
            Err(Unsent::Failed(code)) => Ok(Err(code)),
            Err(Unsent::Private(range)) => Err((
                ErrorCode::DestinationIpProhibited,
                Code::Denied.error(format!(
                    "a request to {} was denied, since its address is not public; the operator grants that with \
                     --allow-private {range}, or a narrower range",
                    url.host_str().unwrap_or_default()
                )),
            )),
        }
    }
}

fn parse(request: &Request) -> Result<Url, (ErrorCode, Error)> {
    (request.url.parse()).map_err(|cause| {
        (
            ErrorCode::HttpRequestUriInvalid,
            Code::InvalidInput.error(cause),
        )
    })
}

fn denied(error: Error) -> (ErrorCode, Error) {
    (ErrorCode::HttpRequestDenied, error)
}
