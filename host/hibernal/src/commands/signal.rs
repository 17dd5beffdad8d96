use anyhow::Result;
use hibernal_engine::Name;

use crate::options::{self, Storage};

#[derive(clap::Args)]
pub struct Args {
    run: Name,
    name: Name,
    /// JSON, or @FILE
    #[arg(
        long,
        default_value = "null",
        value_name = "JSON",
        allow_negative_numbers = true
    )]
    payload: String,
    #[command(flatten)]
    storage: Storage,
}

pub async fn signal(args: Args) -> Result<()> {
    let payload = options::json(&args.payload, "the payload")?;
    let engine = args.storage.open_existing().await?;
    Ok(engine
        .signal(&options::run_key(args.run), &args.name, &payload)
        .await?)
}
