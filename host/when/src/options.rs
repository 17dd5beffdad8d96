//! The settings that may go with a wait's text.

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::error::{Cause, Error};
use crate::scanner::is_blank;
use crate::zone::zone;

/// Settings for [`until`](crate::until) and [`at_time`](crate::at_time). Blank text counts as
/// absent, since that is what a template gives for a missing value.
// Stored with postcard, which goes by position: a change of fields breaks saved runs.
#[derive(Default, Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// An IANA zone to use instead of the tenant's.
    pub zone: Option<String>,
    /// For `until`: terms such as `+1d -30m`.
    pub modifiers: Option<String>,
    /// For `until`: a number of seconds, `ACCOUNT` or `ACCOUNT_UTC`.
    pub tz_offset: Option<String>,
    /// For `at_time`: Monday to Friday only.
    pub business_day: bool,
}

impl Options {
    pub(crate) fn zone_or(&self, tenant_zone: Tz) -> Result<Tz, Error> {
        given(&self.zone).map_or(Ok(tenant_zone), zone)
    }

    /// Refuses a setting that this `kind` of wait would ignore.
    pub(crate) fn allow_only(&self, allowed: &[&str], kind: &'static str) -> Result<(), Cause> {
        let settings = [
            ("zone", given(&self.zone).is_some()),
            ("modifiers", given(&self.modifiers).is_some()),
            ("tz_offset", given(&self.tz_offset).is_some()),
            ("business_day", self.business_day),
        ];
        match settings
            .iter()
            .find(|(name, set)| *set && !allowed.contains(name))
        {
            Some((option, _)) => Err(Cause::DoesNotApply { option, kind }),
            None => Ok(()),
        }
    }
}

pub(crate) fn given(setting: &Option<String>) -> Option<&str> {
    setting
        .as_deref()
        .filter(|text| !text.chars().all(is_blank))
}
