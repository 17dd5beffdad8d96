//! A small step that is saved, dropped and restored at every park.

use std::time::Duration;

use anyhow::Result;
use hibernal_engine::{Cost, RunKey};
use serde_json::json;

use crate::guests::{self, Language};
use crate::host::{COLD, Host, Slice};
use crate::measure::{maximum, mean, median, percentile};
use crate::table::Figure::{Bytes, Time};
use crate::table::row;

/// The stored size is read between batches.
const BATCHES: usize = 50;
const PARKS_PER_BATCH: usize = 10;

pub fn deploy(language: Language) -> Result<Host> {
    let mut host = Host::new()?;
    host.deploy(&guests::conformance(language)?)?;
    Ok(host)
}

/// It parks more often than any measurement needs.
pub fn start(host: &Host) -> Result<RunKey> {
    host.start(&json!({"case": "parks", "pause": "1s", "count": 1_000_000}))
}

pub fn measure(language: Language) -> Result<()> {
    let host = deploy(language)?;
    let run = start(&host)?;
    let (mut slices, mut sizes) = (Vec::new(), Vec::new());
    for _ in 0..BATCHES {
        slices.extend(host.advance(&run, PARKS_PER_BATCH, COLD)?);
        sizes.push(usize::try_from(host.look(&run)?.snapshot_bytes)?);
    }
    let (most_bytes, most_time) = match language {
        Language::Rust => Some((Bytes(2_000), Time(Duration::from_micros(150)))),
        Language::Python | Language::JavaScript => {
            Some((Bytes(100_000), Time(Duration::from_millis(3))))
        }
        Language::C | Language::Go => None,
    }
    .unzip();

    row(
        language,
        "snapshot after 10 parks",
        Bytes(sizes[0]),
        most_bytes,
        "",
    );
    let largest = Bytes(maximum(&sizes, |&size| size));
    let detail = format!("median {}", Bytes(median(&sizes, |&size| size)));
    row(
        language,
        "snapshot, largest in 500 parks",
        largest,
        most_bytes,
        &detail,
    );

    let written = |slice: &Slice| slice.park.written_bytes;
    let detail = format!("largest {}", Bytes(maximum(&slices, written)));
    row(
        language,
        "written per park, mean",
        Bytes(mean(&slices, written)),
        None,
        &detail,
    );

    let phase = |of: fn(Cost) -> Duration| Time(median(&slices, |slice| of(slice.park.cost)));
    let total: fn(Cost) -> Duration = |cost| cost.save + cost.release + cost.restore;
    let detail = format!(
        "save {}, drop {}, restore {}; p99 {}; the guest then runs for {}",
        phase(|cost| cost.save),
        phase(|cost| cost.release),
        phase(|cost| cost.restore),
        Time(percentile(&slices, 99, |slice| total(slice.park.cost))),
        phase(|cost| cost.run),
    );
    row(
        language,
        "save plus restore",
        phase(total),
        most_time,
        &detail,
    );
    Ok(())
}
