//! Instants, and the clock that everything in the engine reads.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Code;

/// Microseconds since 1970. People and JSON see RFC 3339.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, utoipa::ToSchema)]
#[schema(value_type = String, format = DateTime, description = "RFC 3339, in UTC.")]
pub struct Time(pub i64);

impl Time {
    /// The end of year 9999, which no wait passes.
    pub const MAX: Self = Self(253_402_300_799_999_999);

    pub fn to_utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.0).unwrap_or_default()
    }

    pub fn millis(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// Rounds up, so that a wait is never short.
    pub fn plus(self, length: Duration) -> Self {
        let micros = i64::try_from(length.as_nanos().div_ceil(1000)).unwrap_or(i64::MAX);
        Self(self.0.saturating_add(micros)).min(Self::MAX)
    }

    pub fn minus(self, length: Duration) -> Self {
        Self(self.0 - Self(0).plus(length).0)
    }

    /// When a timeout or deadline of this length ends. `what` names it, should it be zero.
    pub(crate) fn limit_after(self, length: TimeDelta, what: &str) -> crate::Result<Self> {
        if length.is_zero() {
            return Err(Code::InvalidTime.error(format!("{what} cannot be zero")));
        }
        Ok(hibernal_when::after(self.to_utc(), length)?.into())
    }

    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }
}

impl From<DateTime<Utc>> for Time {
    fn from(instant: DateTime<Utc>) -> Self {
        Self(instant.timestamp_micros())
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(&hibernal_when::format(self.to_utc()))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            out.collect_str(self)
        } else {
            self.0.serialize(out)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if from.is_human_readable() {
            DateTime::<Utc>::deserialize(from).map(Self::from)
        } else {
            i64::deserialize(from).map(Self)
        }
    }
}

pub trait Clock: Send + Sync {
    fn now(&self) -> Time;

    /// Called when there is nothing to do before `time`. A real clock lets it pass.
    fn idle_until(&self, _time: Time) {}
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Time {
        Utc::now().into()
    }
}

/// Runs as the system's does, and jumps over idle time.
#[derive(Default)]
pub struct SkippingClock {
    skipped: AtomicI64,
}

impl Clock for SkippingClock {
    fn now(&self) -> Time {
        Time(SystemClock.now().0 + self.skipped.load(Ordering::Relaxed))
    }

    fn idle_until(&self, time: Time) {
        self.skipped
            .fetch_max(time.0 - SystemClock.now().0, Ordering::Relaxed);
    }
}
