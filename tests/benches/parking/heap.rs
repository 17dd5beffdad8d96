//! A guest with 256 MiB of live heap that changes 4 KiB between parks.

use std::time::Duration;

use anyhow::{Result, ensure};
use hibernal_engine::Status;
use serde_json::json;

use crate::guests;
use crate::host::{Host, Slice, WARM};
use crate::measure::{maximum, mean, percentile};
use crate::table::Figure::{Bytes, Time};
use crate::table::row;

const GUEST: &str = "256 MiB heap";
/// Compaction of the first save starts once a third of its pages are out of date, near park 10,000.
const PARKS: usize = 20_000;
/// Left for a second node, which restores the run before the guest checks its heap.
const LAST_PARKS: usize = 100;

pub fn measure() -> Result<()> {
    let mut host = Host::new()?;
    host.deploy(&guests::build("heap")?)?;
    let run = host.start(&json!(PARKS + LAST_PARKS))?;
    let slices = host.advance(&run, PARKS, WARM)?;
    let stored = Bytes(host.look(&run)?.snapshot_bytes.try_into()?);
    let last = host.advance(&run, usize::MAX, WARM)?;
    ensure!(host.look(&run)?.run.status == Status::Succeeded);

    let (first, warm) = (&slices[0], &slices[1..]);
    let written = |slice: &Slice| slice.park.written_bytes;
    let most = Some(Bytes(64_000));
    let detail = format!("{PARKS} parks, after which {stored} is stored");
    row(
        GUEST,
        "written per park, mean",
        Bytes(mean(warm, written)),
        most,
        &detail,
    );
    row(
        GUEST,
        "written per park, largest",
        Bytes(maximum(warm, written)),
        most,
        "",
    );
    for (name, percent) in [("p50", 50), ("p99", 99), ("slowest", 100)] {
        let wall = Time(percentile(warm, percent, |slice| slice.wall));
        let save = Time(percentile(warm, percent, |slice| slice.park.cost.save));
        let most = Some(Time(Duration::from_millis(20)));
        row(
            GUEST,
            &format!("warm park with its commit, {name}"),
            wall,
            most,
            &format!("save {save}"),
        );
    }
    let detail = format!("writes {}", Bytes(written(first)));
    row(GUEST, "first park", Time(first.wall), None, &detail);
    row(GUEST, "cold restore and park", Time(last[0].wall), None, "");
    Ok(())
}
