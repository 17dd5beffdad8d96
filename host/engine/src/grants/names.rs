//! Which secrets, variables and workflows a grant covers.

use std::str::FromStr;

use super::HostPattern;
use crate::{Code, Error, Name};

/// A name, the start of one and then `*`, or `*` alone.
#[derive(Debug, Clone, PartialEq)]
pub struct NamePattern(String);

impl NamePattern {
    pub(super) fn matches(&self, name: &str) -> bool {
        match self.0.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == self.0,
        }
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        self.matches(&other.0)
    }
}

impl From<&Name> for NamePattern {
    fn from(name: &Name) -> Self {
        Self(name.to_string())
    }
}

impl FromStr for NamePattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Self(match text.trim().strip_suffix('*') {
            Some("") => "*".to_owned(),
            Some(start) => format!("{}*", start.parse::<Name>()?),
            None => text.trim().parse::<Name>()?.to_string(),
        }))
    }
}

impl std::fmt::Display for NamePattern {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

/// `NAME=HOST`.
#[derive(Debug, Clone, PartialEq)]
pub struct SecretHeader {
    pub(crate) secret: NamePattern,
    pub(crate) host: HostPattern,
}

impl FromStr for SecretHeader {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (secret, host) = text.rsplit_once('=').ok_or_else(|| {
            Code::InvalidInput.error("write a secret's name and the host that it may go to, as in stripe-key=api.stripe.com")
        })?;
        Ok(Self {
            secret: secret.parse()?,
            host: host.parse()?,
        })
    }
}

impl std::fmt::Display for SecretHeader {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}={}", self.secret, self.host)
    }
}
