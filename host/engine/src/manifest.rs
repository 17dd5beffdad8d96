//! A plugin's `hibernal.toml`, which the build puts inside its component.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::expression::Expression;
use crate::retry::Retry;
use crate::{
    Code, Error, FieldKind, Grants, HostPattern, Name, Result, SecretHeader, Time, limits,
};

pub(crate) const SECTION: &str = "hibernal:manifest";
const DEFAULT_GRACE: Duration = Duration::from_secs(5 * 60);
const SHORTEST_POLL: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Manifest {
    pub name: Option<Name>,
    asks: Grants,
    /// For each whole run.
    pub(crate) deadline: Option<Length>,
    /// How long a cancelled run has to end.
    grace: Option<Length>,
    /// Over `input`. It gives the business key of a run that is started without one.
    pub(crate) key: Option<Expression>,
    pub(crate) overlap: Overlap,
    pub(crate) retry: Option<Retry>,
    pub(crate) trigger: Triggers,
    pub(crate) cancel_on: Vec<EventRule>,
    /// Those that its runs wait for, as a guide for integrators.
    pub(crate) events: BTreeMap<Name, DeclaredEvent>,
}

/// What a start does when a live run of the workflow has the same business key.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Overlap {
    #[default]
    Allow,
    Skip,
    Queue,
    Cancel,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Triggers {
    pub webhook: Option<Webhook>,
    pub schedule: Vec<Schedule>,
    pub event: Vec<EventRule>,
    pub variable: Vec<EventRule>,
    pub poll: Vec<Poll>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Webhook {
    /// The secret with which callers sign.
    pub secret: Option<Name>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Schedule {
    pub cron: String,
    pub zone: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventRule {
    #[serde(alias = "event")]
    pub name: Name,
    pub filter: Option<Expression>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Poll {
    pub url: String,
    pub every: Length,
    /// Field names, with dots between, that lead from the response to the list of records.
    #[serde(default)]
    pub records: String,
    /// Over `record`.
    pub id: Expression,
    /// From a header's name to the secret that is its value.
    #[serde(default)]
    pub secret_headers: BTreeMap<String, Name>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct DeclaredEvent {
    pub key: Option<String>,
    pub fields: BTreeMap<String, FieldKind>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Length(pub Duration);

impl TryFrom<String> for Length {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Ok(Self(
            hibernal_when::duration(&text)?.to_std().unwrap_or_default(),
        ))
    }
}

/// A trigger that fires by the clock.
#[derive(Clone, Copy)]
pub(crate) enum Timed<'a> {
    Schedule(&'a Schedule),
    Poll(&'a Poll),
}

impl Timed<'_> {
    /// Stays the same across deploys for as long as the trigger's timing does.
    pub fn identity(self) -> String {
        match self {
            Self::Schedule(Schedule {
                cron,
                zone: Some(zone),
            }) => format!("{cron} in {zone}"),
            Self::Schedule(Schedule { cron, zone: None }) => cron.clone(),
            Self::Poll(Poll { url, every, .. }) => format!("{url} every {:?}", every.0),
        }
    }

    pub fn next_after(self, now: Time, tenant_zone: Tz) -> Result<Time> {
        let Schedule { cron, zone } = match self {
            Self::Poll(poll) => return Ok(now.plus(poll.every.0)),
            Self::Schedule(schedule) => schedule,
        };
        let zone = zone
            .as_deref()
            .map_or(Ok(tenant_zone), hibernal_when::zone)?;
        // croner would carry the fraction of a second into its answer.
        let now = Time(now.0 - now.0.rem_euclid(1_000_000))
            .to_utc()
            .with_timezone(&zone);
        let next = cron
            .parse::<croner::Cron>()
            .and_then(|cron| cron.find_next_occurrence(&now, false));
        let next = next
            .map_err(|cause| Code::InvalidTime.error(format!("the schedule {cron:?}: {cause}")))?;
        Ok(next.to_utc().into())
    }
}

impl Manifest {
    /// A component's own. It is empty if the component has none.
    pub fn of(component: &[u8]) -> Result<Self> {
        let manifest = Self::parse(Self::bytes_in(component))?;
        manifest
            .check()
            .map_err(|error| Code::InvalidInput.error(format!("hibernal.toml: {error}")))?;
        Ok(manifest)
    }

    pub(crate) fn bytes_in(component: &[u8]) -> &[u8] {
        hibernal_snapshot::custom_section(component, SECTION).unwrap_or_default()
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        limits::check_bytes(bytes.len(), limits::MANIFEST_BYTES, "hibernal.toml")?;
        toml::from_slice(bytes)
            .map_err(|cause| Code::InvalidInput.error(format!("hibernal.toml: {cause}")))
    }

    /// What it says that it needs, and what its polls need.
    pub fn asks(&self) -> Grants {
        let mut asks = self.asks.clone();
        for poll in &self.trigger.poll {
            let Ok(host) = poll.url.parse().map(|url| HostPattern::of(&url)) else {
                continue;
            };
            let polling = Grants {
                secret_headers: (poll.secret_headers.values())
                    .map(|name| SecretHeader {
                        secret: name.into(),
                        host: host.clone(),
                    })
                    .collect(),
                http: vec![host],
                ..Grants::default()
            }
            .beyond(&asks);
            asks.http.extend(polling.http);
            asks.secret_headers.extend(polling.secret_headers);
        }
        asks
    }

    pub(crate) fn grace(&self) -> Duration {
        self.grace.map_or(DEFAULT_GRACE, |grace| grace.0)
    }

    pub(crate) fn timed_triggers(&self) -> impl Iterator<Item = Timed<'_>> {
        self.trigger
            .schedule
            .iter()
            .map(Timed::Schedule)
            .chain(self.trigger.poll.iter().map(Timed::Poll))
    }

    /// What the types alone do not rule out.
    pub(crate) fn check(&self) -> Result<()> {
        let refuse = |problem: &str| Err(Code::InvalidInput.error(problem));
        if self.deadline.is_some_and(|deadline| deadline.0.is_zero()) {
            return refuse("the deadline cannot be zero");
        }
        self.retry.iter().try_for_each(Retry::check)?;
        self.key
            .iter()
            .try_for_each(|key| key.check_names(&["input"]))?;
        let filters = |rules: &[EventRule], names| {
            rules
                .iter()
                .filter_map(|rule| rule.filter.as_ref())
                .try_for_each(|filter| filter.check_names(names))
        };
        filters(&self.trigger.event, &["event"])?;
        filters(&self.trigger.variable, &["event"])?;
        filters(&self.cancel_on, &["event", "input"])?;
        for poll in &self.trigger.poll {
            poll.id.check_names(&["record"])?;
            if poll.every.0 < SHORTEST_POLL {
                return refuse("a poll's `every` must be at least 1s");
            }
            if !Url::parse(&poll.url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
                return refuse(&format!("{:?} is not an http or https URL", poll.url));
            }
        }
        let mut identities = std::collections::BTreeSet::new();
        for trigger in self.timed_triggers() {
            trigger.next_after(chrono::Utc::now().into(), Tz::UTC)?;
            if !identities.insert(trigger.identity()) {
                return refuse(&format!(
                    "the trigger {:?} is there twice",
                    trigger.identity()
                ));
            }
        }
        Ok(())
    }
}
