use std::path::PathBuf;

use anyhow::Result;

use super::plugin;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A component, or a plugin's folder, which is built first
    path: PathBuf,
}

pub fn check(args: &Args) -> Result<()> {
    let checked = hibernal_engine::check(&plugin::component(&args.path)?)?;
    terminal::line(format_args!(
        "{} is a {} that can be deployed",
        args.path.display(),
        checked.kind
    ))?;
    for interface in &checked.imports {
        terminal::line(format_args!("  imports {interface}"))?;
    }
    for host in &checked.manifest.asks.http {
        terminal::line(format_args!("  asks for HTTP to {host}"))?;
    }
    Ok(())
}
