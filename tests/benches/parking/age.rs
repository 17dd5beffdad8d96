//! Whether a run is slower to resume for having parked many times.

use std::time::Duration;

use anyhow::{Context, Result};
use hibernal_engine::RunKey;

use crate::guests::Language;
use crate::host::{COLD, Host, Slice};
use crate::measure::median;
use crate::small;
use crate::table::Figure::{self, Bytes, Ratio, Time};
use crate::table::row;

const YOUNG_PARKS: usize = 10;
const OLD_PARKS: usize = 100_000;
const ROUNDS: usize = 200;

pub fn measure() -> Result<()> {
    // Two databases, so that whatever the old run leaves in its own slows it alone.
    let (young_host, old_host) = (
        small::deploy(Language::Rust)?,
        small::deploy(Language::Rust)?,
    );
    let old_run = small::start(&old_host)?;
    old_host.advance(&old_run, OLD_PARKS, COLD)?;
    let (mut young, mut old) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        young.push(resume(&young_host, &small::start(&young_host)?)?);
        old.push(resume(&old_host, &old_run)?);
    }
    let compare = |what: &str, time: fn(&Slice) -> Duration, more: &str| {
        let (old, young) = (median(&old, time), median(&young, time));
        let measure = format!("{what} after 100,000 parks, to after 10");
        let detail = format!("{} to {}{more}", Time(old), Time(young));
        row(
            Language::Rust,
            &measure,
            Figure::ratio(old, young),
            Some(Ratio(1.2)),
            &detail,
        );
    };
    let size = |slices| Bytes(median(slices, |slice: &Slice| slice.park.written_bytes));
    let sizes = format!("; snapshot {} to {}", size(&old), size(&young));
    compare(
        "restore and run",
        |slice| slice.park.cost.restore + slice.park.cost.run,
        &sizes,
    );
    compare(
        "whole cold slice",
        |slice| slice.wall,
        ", with its read and its commit",
    );
    Ok(())
}

/// The slice that follows the run's next [`YOUNG_PARKS`].
fn resume(host: &Host, run: &RunKey) -> Result<Slice> {
    host.advance(run, YOUNG_PARKS + 1, COLD)?
        .pop()
        .context("the run has ended")
}
