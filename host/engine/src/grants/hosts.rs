//! Which hosts a grant covers.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use url::{Host, Url};

use super::Range;
use crate::{Code, Error};

/// `example.com`, `*.example.com` or `*`, for any port or with `:port`.
#[derive(Debug, Clone, PartialEq)]
pub struct HostPattern {
    /// As a URL would have it: lower case, and international names in punycode.
    host: String,
    port: Option<u16>,
}

impl FromStr for HostPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || {
            Code::InvalidInput.error(format!(
                "{text:?} is not a host: write example.com, *.example.com or example.com:8443, with no scheme or path"
            ))
        };
        let (host, port) = match text.trim().rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => {
                (host, Some(port.parse().map_err(|_| invalid())?))
            }
            _ => (text.trim(), None),
        };
        let normal = |name: &str| match Host::parse(name) {
            Ok(host) if !name.contains('*') => Ok(host.to_string()),
            _ => Err(invalid()),
        };
        let host = match host.strip_prefix("*.") {
            Some(domain) => format!("*.{}", normal(domain)?),
            None if host == "*" => host.to_owned(),
            None => normal(host)?,
        };
        Ok(Self { host, port })
    }
}

impl HostPattern {
    /// The narrowest that covers this URL.
    pub(crate) fn of(url: &Url) -> Self {
        Self {
            host: url.host_str().unwrap_or_default().to_owned(),
            port: url.port_or_known_default(),
        }
    }

    pub fn covers(&self, asked: &Self) -> bool {
        let host_fits = match self.host.strip_prefix('*') {
            Some(suffix) => asked.host.ends_with(suffix),
            None => asked.host == self.host,
        };
        host_fits && self.port.is_none_or(|port| asked.port == Some(port))
    }

    /// The private addresses that it names outright, which no DNS answer can change.
    pub(super) fn private_addresses(&self) -> Vec<Range> {
        let addresses: Vec<IpAddr> = match Host::parse(&self.host) {
            Ok(Host::Ipv4(address)) => vec![address.into()],
            Ok(Host::Ipv6(address)) => vec![address.into()],
            _ if self.host == "localhost" => {
                vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
            }
            _ => Vec::new(),
        };
        let private = addresses
            .into_iter()
            .filter(|&address| Range::private_around(address).is_some());
        private
            .map(|address| Range::only(address, self.port))
            .collect()
    }
}

impl std::fmt::Display for HostPattern {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.host)?;
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(pattern: &str, url: &str) -> bool {
        pattern
            .parse::<HostPattern>()
            .unwrap()
            .covers(&HostPattern::of(&url.parse().unwrap()))
    }

    #[test]
    fn a_grant_covers_its_host_and_nothing_near_it() {
        assert!(allows("API.Example.com", "https://api.example.com:8443/x"));
        assert!(allows("example.com:443", "https://example.com/"));
        assert!(allows("*.example.com", "http://a.b.example.com/"));
        assert!(allows("bücher.example", "https://xn--bcher-kva.example/"));
        assert!(allows("[::1]:80", "http://[0:0::1]/"));
        assert!(allows("*", "http://example.org/"));
        assert!(!allows("example.com:443", "http://example.com/"));
        assert!(!allows("example.com", "https://example.com.example.org/"));
        assert!(!allows("example.com", "https://example.com@example.org/"));
        assert!(!allows("*.example.com", "https://notexample.com/"));
        assert!(!allows("*.example.com", "https://example.com/"));
    }

    #[test]
    fn what_is_not_a_host_is_refused() {
        for text in [
            "",
            "https://example.com",
            "example.com/path",
            "*example.com",
            "a.*.com",
            "a:99999",
        ] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }
}
