//! What a plugin may reach. Everything is denied until it is granted.

use std::str::FromStr;

use serde::Deserialize;
use url::{Host, Url};

use crate::{Code, Error};

#[derive(Debug, Clone, Default)]
pub struct Grants {
    pub http: Vec<HostPattern>,
}

/// Its hosts, with spaces between.
impl std::fmt::Display for Grants {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.http.iter().try_for_each(|host| write!(out, "{host} "))
    }
}

impl FromStr for Grants {
    type Err = Error;

    fn from_str(hosts: &str) -> Result<Self, Error> {
        let hosts = hosts.split([' ', ',']).filter(|host| !host.is_empty());
        Ok(Self {
            http: hosts.map(str::parse).collect::<Result<_, _>>()?,
        })
    }
}

impl Grants {
    pub(crate) fn allows(&self, url: &Url) -> bool {
        let (Some(host), port) = (url.host_str(), url.port_or_known_default()) else {
            return false;
        };
        self.covers(&HostPattern {
            host: host.to_owned(),
            port,
        })
    }

    pub fn covers(&self, asked: &HostPattern) -> bool {
        self.http.iter().any(|granted| {
            let host_fits = match granted.host.strip_prefix('*') {
                Some(suffix) => asked.host.ends_with(suffix),
                None => asked.host == granted.host,
            };
            host_fits && granted.port.is_none_or(|port| asked.port == Some(port))
        })
    }
}

/// `example.com`, `*.example.com` or `*`, for any port or with `:port`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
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

impl TryFrom<String> for HostPattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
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
        Grants {
            http: vec![pattern.parse().unwrap()],
        }
        .allows(&url.parse().unwrap())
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
