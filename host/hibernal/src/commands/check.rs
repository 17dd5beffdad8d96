use std::path::PathBuf;

use anyhow::Result;
use hibernal_engine::Manifest;

use super::{plugin, programs};
use crate::client::Connection;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A workflow file, a component, or a plugin's folder, which is built first
    path: PathBuf,
    #[command(flatten)]
    connection: Connection,
}

pub async fn check(args: &Args) -> Result<()> {
    if programs::is_yaml(&args.path) {
        let sources = programs::sources(&args.path, None, async || {
            args.connection.workflow_names().await
        })
        .await?;
        terminal::line(format_args!(
            "{} is a workflow file that can be deployed",
            args.path.display()
        ))?;
        let own = sources.last().and_then(|own| own.file.as_ref());
        return own.map_or(Ok(()), |file| print_asks(&file.manifest));
    }
    let checked = hibernal_engine::check(&plugin::component(&args.path)?)?;
    terminal::line(format_args!(
        "{} is a {} that can be deployed",
        args.path.display(),
        checked.kind
    ))?;
    for interface in &checked.imports {
        terminal::line(format_args!("  imports {interface}"))?;
    }
    print_asks(&checked.manifest)
}

fn print_asks(manifest: &Manifest) -> Result<()> {
    for grant in manifest.asks().flags() {
        terminal::line(format_args!("  asks for {grant}"))?;
    }
    Ok(())
}
