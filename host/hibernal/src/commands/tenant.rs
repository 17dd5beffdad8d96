use anyhow::Result;
use chrono_tz::Tz;
use hibernal_engine::{Engine, TenantId};

use crate::options::Storage;
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the zone in which waits read dates and times, or set it
    Zone {
        /// An IANA zone, such as Europe/Berlin
        #[arg(value_parser = hibernal_when::zone)]
        zone: Option<Tz>,
        #[command(flatten)]
        storage: Storage,
    },
}

pub async fn tenant(Command::Zone { zone, storage }: Command) -> Result<()> {
    let engine = Engine::open(storage.config()?).await?;
    if let Some(zone) = zone {
        engine.set_zone(TenantId::DEFAULT, zone).await?;
    }
    Ok(terminal::line(engine.zone(TenantId::DEFAULT).await?)?)
}
