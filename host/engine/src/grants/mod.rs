//! What a workflow may reach. Everything is denied until it is granted.

mod addresses;
mod hosts;
mod names;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

pub use self::addresses::Range;
pub use self::hosts::HostPattern;
pub use self::names::{NamePattern, SecretHeader};
use crate::{Code, Name, Result, limits};

/// What is granted, or what a manifest asks for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Grants {
    /// Hosts to make requests to.
    #[schema(value_type = Vec<String>)]
    pub http: Vec<HostPattern>,
    /// Loopback, private and link-local addresses that those hosts may have.
    #[schema(value_type = Vec<String>)]
    pub private: Vec<Range>,
    /// Secrets to read.
    #[schema(value_type = Vec<String>)]
    pub secrets: Vec<NamePattern>,
    /// `NAME=HOST`: secrets to send in a header, unread.
    #[schema(value_type = Vec<String>)]
    pub secret_headers: Vec<SecretHeader>,
    /// Variables to read, set and wait for.
    #[schema(value_type = Vec<String>)]
    pub variables: Vec<NamePattern>,
    /// Other workflows to start as children.
    #[schema(value_type = Vec<String>)]
    pub start: Vec<NamePattern>,
    pub mail: bool,
}

/// Each kind that is given takes the place of that kind's grants. The others stay.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GrantChange {
    #[schema(value_type = Option<Vec<String>>, example = json!(["api.example.com", "*.example.org"]))]
    pub http: Option<Vec<HostPattern>>,
    /// Only the operator can add to these.
    #[schema(value_type = Option<Vec<String>>, example = json!(["10.1.0.0/16"]))]
    pub private: Option<Vec<Range>>,
    #[schema(value_type = Option<Vec<String>>, example = json!(["stripe-*"]))]
    pub secrets: Option<Vec<NamePattern>>,
    #[schema(value_type = Option<Vec<String>>, example = json!(["stripe-key=api.stripe.com"]))]
    pub secret_headers: Option<Vec<SecretHeader>>,
    #[schema(value_type = Option<Vec<String>>)]
    pub variables: Option<Vec<NamePattern>>,
    #[schema(value_type = Option<Vec<String>>)]
    pub start: Option<Vec<NamePattern>>,
    pub mail: Option<bool>,
}

/// One use of a capability.
#[derive(Clone, Copy)]
pub(crate) enum Need<'a> {
    Http(&'a Url),
    Secret(&'a Name),
    /// With no URL, to any host at all.
    SecretHeader(&'a Name, Option<&'a Url>),
    Variable(&'a Name),
    Start(&'a Name),
    Mail,
}

impl Need<'_> {
    /// Passes if any of these grants covers it. A denial names the grant that would.
    pub fn check(self, grants: &[&Grants]) -> Result<()> {
        if grants.iter().any(|grants| grants.meet(self)) {
            return Ok(());
        }
        let site = |url: &Url| url[url::Position::BeforeHost..url::Position::AfterPort].to_owned();
        let (what, grant) = match self {
            Self::Http(url) => (
                format!("a request to {}", site(url)),
                flag("http", site(url)),
            ),
            Self::Secret(name) => (format!("reading the secret {name}"), flag("secret", name)),
            Self::SecretHeader(name, url) => (
                format!("sending the secret {name}"),
                flag(
                    "secret-header",
                    format!("{name}={}", url.map_or("HOST".into(), site)),
                ),
            ),
            Self::Variable(name) => (format!("using the variable {name}"), flag("variable", name)),
            Self::Start(name) => (format!("starting the workflow {name}"), flag("start", name)),
            Self::Mail => ("sending mail".to_owned(), MAIL_FLAG.to_owned()),
        };
        Err(Code::Denied.error(format!("{what} was denied; {grant} grants it")))
    }
}

const MAIL_FLAG: &str = "--allow-mail";

/// As it is typed in a shell.
fn flag(kind: &str, value: impl ToString) -> String {
    let value = value.to_string();
    match value
        .chars()
        .all(|letter| letter.is_alphanumeric() || "-_.:/=@+".contains(letter))
    {
        true => format!("--allow-{kind} {value}"),
        false => format!("--allow-{kind} '{}'", value.replace('\'', r"'\''")),
    }
}

fn uncovered<T: Clone>(asked: &[T], is_covered: impl Fn(&T) -> bool) -> Vec<T> {
    asked.iter().filter(|it| !is_covered(it)).cloned().collect()
}

impl Grants {
    fn meet(&self, need: Need<'_>) -> bool {
        let named = |patterns: &[NamePattern], name: &Name| {
            patterns.iter().any(|it| it.matches(name.as_str()))
        };
        match need {
            Need::Http(url) => self
                .http
                .iter()
                .any(|host| host.covers(&HostPattern::of(url))),
            Need::Secret(name) => named(&self.secrets, name),
            Need::SecretHeader(name, url) => {
                let fits = |it: &SecretHeader| {
                    it.secret.matches(name.as_str())
                        && url.is_none_or(|url| it.host.covers(&HostPattern::of(url)))
                };
                named(&self.secrets, name) || self.secret_headers.iter().any(fits)
            }
            Need::Variable(name) => named(&self.variables, name),
            Need::Start(name) => named(&self.start, name),
            Need::Mail => self.mail,
        }
    }

    /// Those of these that `granted` does not cover.
    pub fn beyond(&self, granted: &Self) -> Self {
        let named = |patterns: &[NamePattern], asked: &NamePattern| {
            patterns.iter().any(|it| it.covers(asked))
        };
        Self {
            http: uncovered(&self.http, |asked| {
                granted.http.iter().any(|it| it.covers(asked))
            }),
            private: uncovered(&self.private, |asked| {
                granted.private.iter().any(|it| it.covers(*asked))
            }),
            secrets: uncovered(&self.secrets, |asked| named(&granted.secrets, asked)),
            secret_headers: uncovered(&self.secret_headers, |asked| {
                let fits = |it: &SecretHeader| {
                    it.secret.covers(&asked.secret) && it.host.covers(&asked.host)
                };
                named(&granted.secrets, &asked.secret) || granted.secret_headers.iter().any(fits)
            }),
            variables: uncovered(&self.variables, |asked| named(&granted.variables, asked)),
            start: uncovered(&self.start, |asked| named(&granted.start, asked)),
            mail: self.mail && !granted.mail,
        }
    }

    pub fn with(self, change: GrantChange) -> Self {
        let (old, http) = (&self.http, change.http.as_ref().unwrap_or(&self.http));
        let named = |hosts: &[HostPattern]| {
            Vec::from_iter(hosts.iter().flat_map(HostPattern::private_addresses))
        };
        // An address that was granted by naming it as a host goes when that host does.
        let kept = uncovered(&self.private, |range| {
            named(old).contains(range) && !named(http).contains(range)
        });
        Self {
            private: change.private.unwrap_or(kept),
            http: change.http.unwrap_or(self.http),
            secrets: change.secrets.unwrap_or(self.secrets),
            secret_headers: change.secret_headers.unwrap_or(self.secret_headers),
            variables: change.variables.unwrap_or(self.variables),
            start: change.start.unwrap_or(self.start),
            mail: change.mail.unwrap_or(self.mail),
        }
    }

    /// An operator who names a private address as a host, or `localhost`, has granted that address too.
    pub fn with_operators(self, change: GrantChange) -> Self {
        let named = Vec::from_iter(
            change
                .http
                .iter()
                .flatten()
                .flat_map(HostPattern::private_addresses),
        );
        let mut grants = self.with(change);
        grants.private.extend(uncovered(&named, |range| {
            grants.private.iter().any(|it| it.covers(*range))
        }));
        grants
    }

    /// Each as the option that grants it.
    pub fn flags(&self) -> Vec<String> {
        (self.http.iter().map(|it| flag("http", it)))
            .chain(self.private.iter().map(|it| flag("private", it)))
            .chain(self.secrets.iter().map(|it| flag("secret", it)))
            .chain(
                self.secret_headers
                    .iter()
                    .map(|it| flag("secret-header", it)),
            )
            .chain(self.variables.iter().map(|it| flag("variable", it)))
            .chain(self.start.iter().map(|it| flag("start", it)))
            .chain(self.mail.then(|| MAIL_FLAG.to_owned()))
            .collect()
    }

    pub(crate) fn to_stored(&self) -> String {
        crate::Json::of(self).as_str().to_owned()
    }

    /// Empty text is none.
    pub(crate) fn from_stored(text: &str) -> Result<Self> {
        match text {
            "" => Ok(Self::default()),
            _ => serde_json::from_str(text).map_err(|cause| Code::DamagedData.error(cause)),
        }
    }
}

impl GrantChange {
    pub(crate) fn check_size(&self) -> Result<()> {
        limits::check_bytes(
            crate::Json::of(self).as_str().len(),
            limits::GRANT_BYTES,
            "a list of grants",
        )
    }
}

/// In JSON and TOML, each is the text that is typed for it.
macro_rules! as_text {
    ($($ty:ty)*) => {$(
        impl Serialize for $ty {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $ty {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

as_text!(HostPattern Range NamePattern SecretHeader);

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn change(json: serde_json::Value) -> GrantChange {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn only_an_address_that_the_operator_names_outright_is_granted_with_its_host() {
        let hosts = || {
            change(
                json!({"http": ["*", "intranet.example", "11.0.0.1", "0x7f.1:81", "localhost:82"]}),
            )
        };
        assert_eq!(Grants::default().with(hosts()).private, []);
        let granted = Grants::default().with_operators(hosts());
        assert_eq!(
            json!(granted.private),
            json!(["127.0.0.1:81", "127.0.0.1:82", "[::1]:82"])
        );
        let widened = granted.with(change(json!({"http": ["127.0.0.1:81", "localhost"]})));
        assert_eq!(json!(widened.private), json!(["127.0.0.1:81"]));
    }
}
