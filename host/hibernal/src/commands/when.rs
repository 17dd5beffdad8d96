use anyhow::{Context, Result};
use chrono::Utc;
use hibernal_engine::Error;
use hibernal_when::{Options, Wait};

use crate::{options, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The moment at which the wait is reached [default: now]
    #[arg(long, value_name = "INSTANT")]
    now: Option<String>,
    /// The tenant's IANA zone
    #[arg(long, default_value = "UTC")]
    zone: String,
    /// Such as '{"for": "2h"}', '{"until": "tomorrow 9am"}' or '{"at_time": "noon"}'; or @FILE
    #[arg(value_name = "WAIT_JSON")]
    wait: String,
}

pub fn when(args: &Args) -> Result<()> {
    let zone = hibernal_when::zone(&args.zone).map_err(Error::from)?;
    let now = hibernal_when::until(
        args.now.as_deref().unwrap_or("now"),
        &Options::default(),
        Utc::now(),
        zone,
    );
    let now = now.map_err(Error::from).context("--now")?;
    let wait = Wait::from_json(options::json(&args.wait, "the wait")?.as_str());
    let target = wait
        .and_then(|wait| wait.target(now, zone))
        .map_err(Error::from)?;
    Ok(terminal::line(hibernal_when::format(target))?)
}
