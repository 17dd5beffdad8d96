//! What one tenant may use, and the meters that hold it to that without a statement for each write.
//!
//! A meter counts in memory. Each second a node adds its counts to the tenant's row, which is how nodes
//! learn of each other's, and now and then it measures the tables. So a quota can be passed by about
//! a second's work.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::{Code, Result, TenantId, limits};

/// How soon a node sees what another has changed: a quota, a revoked token, or the key.
pub(crate) const FRESH_FOR: Duration = Duration::from_secs(1);
/// About what a write's rows and indexes take, beside its payload.
const BYTES_PER_WRITE: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Quotas {
    #[schema(format = Int64)]
    pub live_runs: u32,
    #[schema(format = Int64)]
    pub stored_mib: u32,
    /// For each node. The API has this many, and links and webhooks as many again.
    #[schema(format = Int64)]
    pub requests_per_second: u32,
    /// For each node.
    #[schema(format = Int64)]
    pub mails_per_hour: u32,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            live_runs: 2_000_000,
            stored_mib: 64 << 10,
            requests_per_second: 50_000,
            mails_per_hour: 10_000,
        }
    }
}

/// Those that are left out stay.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QuotaChange {
    #[schema(format = Int64, maximum = 4294967295u32)]
    #[serde(default, deserialize_with = "whole")]
    pub live_runs: Option<u32>,
    #[schema(format = Int64, maximum = 4294967295u32)]
    #[serde(default, deserialize_with = "whole")]
    pub stored_mib: Option<u32>,
    #[schema(format = Int64, maximum = 4294967295u32)]
    #[serde(default, deserialize_with = "whole")]
    pub requests_per_second: Option<u32>,
    #[schema(format = Int64, maximum = 4294967295u32)]
    #[serde(default, deserialize_with = "whole")]
    pub mails_per_hour: Option<u32>,
}

/// JSON Schema counts `5.0` as an integer, and some clients write numbers so.
fn whole<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    let read = |number: f64| match f64::from(number as u32) == number {
        true => Ok(number as u32),
        false => Err(D::Error::custom(format!(
            "a quota is a whole number from 0 to {}",
            u32::MAX
        ))),
    };
    Option::deserialize(from)?.map(read).transpose()
}

impl Quotas {
    pub(crate) fn with(self, change: QuotaChange) -> Self {
        Self {
            live_runs: change.live_runs.unwrap_or(self.live_runs),
            stored_mib: change.stored_mib.unwrap_or(self.stored_mib),
            requests_per_second: change
                .requests_per_second
                .unwrap_or(self.requests_per_second),
            mails_per_hour: change.mails_per_hour.unwrap_or(self.mails_per_hour),
        }
    }

    pub(crate) fn stored_bytes(self) -> i64 {
        i64::from(self.stored_mib) << 20
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub live_runs: i64,
    /// As last measured.
    pub stored_bytes: i64,
}

/// What a node has counted, and not yet added to the tenant's row.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Counted {
    pub live_runs: i64,
    /// More than the growth, since most writes replace something.
    pub written_bytes: i64,
    pub refused: bool,
}

/// Each has a rate limit of its own, so that an outsider with a link cannot shut a tenant out of the API.
#[derive(Clone, Copy)]
pub(crate) enum Rate {
    Api,
    Outside,
    Mail,
}

#[derive(Default)]
pub(crate) struct Meters(Mutex<HashMap<TenantId, Arc<Meter>>>);

impl Meters {
    pub fn of(&self, tenant: TenantId) -> Arc<Meter> {
        self.0
            .lock()
            .expect("no panic holds this lock")
            .entry(tenant)
            .or_default()
            .clone()
    }

    /// Those that have counted something.
    pub fn active(&self) -> Vec<(TenantId, Arc<Meter>)> {
        let all = self.0.lock().expect("no panic holds this lock");
        let active = all
            .iter()
            .filter(|(_, meter)| meter.counted() != Counted::default());
        active
            .map(|(tenant, meter)| (*tenant, meter.clone()))
            .collect()
    }
}

#[derive(Default)]
pub(crate) struct Meter(Mutex<Reading>);

#[derive(Default)]
struct Reading {
    quotas: Quotas,
    stored: Usage,
    counted: Counted,
    is_loaded: bool,
    body_bytes: usize,
    /// By [`Rate`], each made at first need.
    limiters: [Option<DefaultDirectRateLimiter>; 3],
}

impl Meter {
    fn reading(&self) -> MutexGuard<'_, Reading> {
        self.0.lock().expect("no panic holds this lock")
    }

    pub fn is_loaded(&self) -> bool {
        self.reading().is_loaded
    }

    /// `added` is what `stored` now holds of this meter's count.
    pub fn load(&self, quotas: Quotas, stored: Usage, added: Counted) {
        let mut reading = self.reading();
        if quotas != reading.quotas {
            reading.limiters = Default::default();
        }
        (reading.quotas, reading.stored, reading.is_loaded) = (quotas, stored, true);
        reading.counted.live_runs -= added.live_runs;
        reading.counted.written_bytes -= added.written_bytes;
        reading.counted.refused &= !added.refused;
    }

    pub fn counted(&self) -> Counted {
        self.reading().counted
    }

    pub fn count_runs(&self, change: i64) {
        self.reading().counted.live_runs += change;
    }

    pub fn count_write(&self, bytes: usize) {
        self.reading().counted.written_bytes += (bytes + BYTES_PER_WRITE) as i64;
    }

    pub fn admit_run(&self) -> Result<()> {
        self.admit_bytes(0)?;
        let mut reading = self.reading();
        let quota = reading.quotas.live_runs;
        if reading.stored.live_runs + reading.counted.live_runs < quota.into() {
            return Ok(());
        }
        reading.refuse(format!("{quota} live runs"), "--live-runs")
    }

    pub fn admit_bytes(&self, bytes: usize) -> Result<()> {
        self.admit_up_to(|quota| quota - bytes as i64)
    }

    /// Live runs get some room past the quota, in which to finish.
    pub fn admit_slice(&self) -> Result<()> {
        self.admit_up_to(|quota| quota / 100 * limits::STORED_PERCENT_FOR_LIVE_RUNS)
    }

    fn admit_up_to(&self, most: impl FnOnce(i64) -> i64) -> Result<()> {
        let mut reading = self.reading();
        let quotas = reading.quotas;
        if reading.stored.stored_bytes < most(quotas.stored_bytes()) {
            return Ok(());
        }
        reading.refuse(
            format!("{} MiB of storage", quotas.stored_mib),
            "--stored-mib",
        )
    }

    pub fn admit(&self, rate: Rate) -> Result<()> {
        let mut reading = self.reading();
        let (most, per, what): (_, fn(_) -> Quota, _) = match rate {
            Rate::Api | Rate::Outside => (
                reading.quotas.requests_per_second,
                Quota::per_second,
                "requests a second",
            ),
            Rate::Mail => (
                reading.quotas.mails_per_hour,
                Quota::per_hour,
                "mails an hour",
            ),
        };
        let limiter = &mut reading.limiters[rate as usize];
        // A limiter counts in nanoseconds.
        let has_room = NonZero::new(most.min(1_000_000_000)).is_some_and(|most| {
            limiter
                .get_or_insert_with(|| RateLimiter::direct(per(most)))
                .check()
                .is_ok()
        });
        if has_room {
            return Ok(());
        }
        Err(Code::RateLimited.error(format!("the tenant is past its quota of {most} {what}")))
    }
}

/// One request's part of the memory that its tenant's bodies may take, until it is dropped.
pub struct BodyShare {
    meter: Arc<Meter>,
    bytes: AtomicUsize,
}

impl BodyShare {
    pub(crate) fn new(meter: Arc<Meter>) -> Self {
        Self {
            meter,
            bytes: AtomicUsize::new(0),
        }
    }

    pub fn take(&self, bytes: usize) -> Result<()> {
        let mut reading = self.meter.reading();
        if reading.body_bytes + bytes > limits::BODIES_BYTES {
            return Err(Code::RateLimited
                .error("the tenant has too many large requests under way; send fewer at once"));
        }
        reading.body_bytes += bytes;
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        Ok(())
    }
}

impl Drop for BodyShare {
    fn drop(&mut self) {
        self.meter.reading().body_bytes -= *self.bytes.get_mut();
    }
}

impl Reading {
    fn refuse(&mut self, quota: String, flag: &str) -> Result<()> {
        self.counted.refused = true;
        Err(Code::QuotaExceeded.error(format!(
            "this does not fit in the tenant's quota of {quota}; the operator raises it with `hibernal tenant quota {flag}`"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bodies_share_their_tenants_memory_until_they_are_dropped() {
        let meters = Meters::default();
        let [first, second, other] =
            [1, 1, 2].map(|tenant| BodyShare::new(meters.of(TenantId(tenant))));
        first.take(limits::BODIES_BYTES - 1).unwrap();
        assert_eq!(second.take(2).unwrap_err().code, Code::RateLimited);
        other.take(2).unwrap();
        drop(first);
        second.take(limits::BODIES_BYTES).unwrap();
    }
}
