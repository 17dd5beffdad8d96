//! Both clocks read the engine's, so both count parked and skipped time.

use std::time::Duration;

use anyhow::Result;
use hibernal_snapshot::abi::Own;
use hibernal_snapshot::{Linker, record};
use serde::{Deserialize, Serialize};

use super::poll::Pollable;
use crate::Time;
use crate::guest::Host;
use crate::guest::condition::What;

const RESOLUTION_NANOS: u32 = 1000;

record! {
    #[derive(Clone, Copy, Serialize, Deserialize)]
    pub struct Datetime {
        seconds: u64,
        nanoseconds: u32,
    }
}

impl From<Time> for Datetime {
    fn from(time: Time) -> Self {
        let since_epoch = time.since(Time(0));
        Self {
            seconds: since_epoch.as_secs(),
            nanoseconds: since_epoch.subsec_nanos(),
        }
    }
}

/// The wall clock, shifted by as much as that has been seen to step back, and by sleeps that were cut short.
///
/// It does not start at zero: a pre-initialised guest may hold readings from its build.
#[derive(Default, Serialize, Deserialize)]
pub struct Monotonic {
    latest: i64,
    shift: i64,
}

impl Monotonic {
    pub fn skip(&mut self, micros: i64) {
        self.shift += micros;
    }

    fn nanos(&mut self, now: Time) -> u64 {
        self.shift = self.shift.max(self.latest - now.0);
        self.latest = now.0 + self.shift;
        self.latest
            .cast_unsigned()
            .saturating_mul(RESOLUTION_NANOS.into())
    }
}

pub fn link(linker: &mut Linker<Host>) {
    linker
        .interface("wasi:clocks/wall-clock@0.2")
        .func("now", |host: &mut Host| Ok(Datetime::from(host.now())))
        .func("resolution", |_: &mut Host| {
            Ok(Datetime {
                seconds: 0,
                nanoseconds: RESOLUTION_NANOS,
            })
        });
    linker
        .interface("wasi:clocks/monotonic-clock@0.2")
        .func("now", |host: &mut Host| {
            Ok(host.state.monotonic.nanos(host.context.clock.now()))
        })
        .func("resolution", |_: &mut Host| Ok(u64::from(RESOLUTION_NANOS)))
        .func("subscribe-instant", |host: &mut Host, instant: u64| {
            sleep(host, |now| instant.saturating_sub(now))
        })
        .func("subscribe-duration", |host: &mut Host, nanos: u64| {
            sleep(host, |_| nanos)
        });
}

/// `nanos` gives the length from the monotonic clock's reading.
fn sleep(host: &mut Host, nanos: impl FnOnce(u64) -> u64) -> Result<Own<Pollable>> {
    let now = host.now();
    let due = now.plus(Duration::from_nanos(nanos(host.state.monotonic.nanos(now))));
    let timer = host.add(host.condition(What::Sleep(due), now))?;
    let pollable = host.add(Pollable(Some(timer.0)))?;
    host.discard(timer)?;
    Ok(pollable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_monotonic_clock_goes_on_when_the_wall_clock_steps_back() {
        let mut clock = Monotonic::default();
        let readings = [100, 150, 20, 30, 500].map(|micros| clock.nanos(Time(micros)) / 1000);
        assert_eq!(readings, [100, 150, 150, 160, 630]);
    }
}
