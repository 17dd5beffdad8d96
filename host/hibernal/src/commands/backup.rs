//! `hibernal backup` and `hibernal restore`. Both go straight to the database, whether or not a server is running.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hibernal_engine::{Contents, DataDir, Engine};
use tempfile::NamedTempFile;

use crate::options::Storage;
use crate::terminal;

#[derive(clap::Args)]
pub struct BackupArgs {
    /// A new file, or - for stdout. It holds the key, so keep it as secret as that
    file: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    storage: Storage,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A backup, or - for stdin
    file: PathBuf,
    /// Disable every workflow, so that runs stay parked until you enable theirs
    #[arg(long)]
    disable: bool,
    #[command(flatten)]
    storage: Storage,
}

pub async fn backup(
    BackupArgs {
        file,
        force,
        storage,
    }: BackupArgs,
) -> Result<()> {
    let (config, to_stdout) = (storage.config()?, file == Path::new("-"));
    // Opening a mistyped folder would make an empty installation, and back that up.
    ensure!(
        config.data.is_dir() && DataDir::open(&config.data)?.key_file().exists(),
        "there is no installation at {}: it has no key file",
        config.data.display()
    );
    ensure!(
        !(to_stdout && io::stdout().is_terminal()),
        "a backup is not text; send it to a file or a pipe"
    );
    ensure!(
        to_stdout || force || !file.exists(),
        "{} exists; give --force to replace it",
        file.display()
    );
    let engine = Engine::open(config).await?;
    let Contents { runs, taken_at, .. } = match to_stdout {
        true => engine.back_up(io::stdout()).await?,
        false => (write_whole(&engine, &file).await)
            .with_context(|| format!("cannot back up to {}", file.display()))?,
    };
    terminal::note(format_args!(
        "backed up {runs} runs as of {taken_at}, with the key"
    ));
    Ok(())
}

/// The file appears only once it is complete and on disk, and is for its owner alone.
async fn write_whole(engine: &Engine, path: &Path) -> Result<Contents> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().context("it is a folder")?;
    let mut file = NamedTempFile::with_prefix_in(".hibernal-backup-", folder)?;
    let contents = engine.back_up(&mut file).await?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    File::open(folder)?.sync_all()?;
    Ok(contents)
}

pub async fn restore(
    RestoreArgs {
        file,
        disable,
        storage,
    }: RestoreArgs,
) -> Result<()> {
    let from: Box<dyn io::Read> = match file == Path::new("-") {
        true => Box::new(io::stdin()),
        false => {
            Box::new(File::open(&file).with_context(|| format!("cannot read {}", file.display()))?)
        }
    };
    let Contents {
        runs,
        taken_at,
        unanswered,
        ..
    } = hibernal_engine::restore(&storage.config()?, from, disable).await?;
    terminal::note(format_args!(
        "restored {runs} runs as of {taken_at}. Whatever they did after that, they will do again"
    ));
    if unanswered > 0 {
        terminal::note(format_args!(
            "{unanswered} requests and mails were under way. As after a crash, a POST with no \
             Idempotency-Key is not sent again, and its step is told that its outcome is unknown"
        ));
    }
    Ok(())
}
