//! `hibernal key`. It works on the data folder and the database themselves, so no key crosses the API.

use anyhow::{Result, ensure};
use hibernal_engine::Engine;

use crate::options::Storage;
use crate::progress::Progress;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    storage: Storage,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a key to the key file. On PostgreSQL, do this first, and copy the file to every node
    Add,
    /// Go over to a new key, and encrypt everything again with it. Servers can go on running
    Rotate,
}

pub async fn key(Args { command, storage }: Args) -> Result<()> {
    let config = storage.config()?;
    ensure!(
        config.data.is_dir(),
        "there is no data folder at {}",
        config.data.display()
    );
    let engine = Engine::open(config).await?;
    let file = engine.data().key_file();
    match command {
        Command::Add => {
            engine.add_key().await?;
            terminal::note(format_args!(
                "added a key to {}; copy that to every node, then run `hibernal key rotate`",
                file.display()
            ));
        }
        Command::Rotate => {
            let progress = Progress::default();
            progress.stage("encrypting everything again");
            let done = engine.rotate_key().await?;
            drop(progress);
            terminal::note(format_args!(
                "encrypted {} values with the new key; back up {}",
                done.values,
                file.display()
            ));
            ensure!(
                done.damaged == 0,
                "{} values were damaged before, and are left as they were",
                done.damaged
            );
        }
    }
    engine.close().await;
    Ok(())
}
