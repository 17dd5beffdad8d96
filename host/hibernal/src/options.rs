//! Options that several commands take.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use hibernal_engine::{Config, Engine, Json, Name, RunKey, TenantId, limits};

#[derive(clap::Args)]
pub struct Storage {
    /// Where runs, the key and compiled code are kept [default: hibernal in the user's data folder]
    #[arg(long, env = "HIBERNAL_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    /// Keep runs in this PostgreSQL database, in place of SQLite in the data folder
    #[arg(long, env = "HIBERNAL_DB", value_name = "URL", hide_env_values = true)]
    db: Option<String>,
}

impl Storage {
    pub fn config(&self) -> Result<Config> {
        let default = || dirs::data_dir().map(|folder| folder.join("hibernal"));
        let data = self
            .data
            .clone()
            .or_else(default)
            .context("there is no home folder; give --data")?;
        Ok(Config {
            database: self.db.clone(),
            ..Config::new(data)
        })
    }

    /// For commands that look for runs: a mistyped folder is an error, not a new empty one.
    pub async fn open_existing(&self) -> Result<Arc<Engine>> {
        let config = self.config()?;
        ensure!(
            config.data.is_dir(),
            "there is no data folder at {}",
            config.data.display()
        );
        Ok(Engine::open(config).await?)
    }
}

pub fn run_key(id: Name) -> RunKey {
    RunKey {
        tenant: TenantId::DEFAULT,
        id,
    }
}

/// JSON text, `@FILE`, or `@-` for stdin. `what` names the value in errors.
pub fn json(argument: &str, what: &str) -> Result<Json> {
    let Some(path) = argument.strip_prefix('@') else {
        return Ok(Json::parse(argument, what)?);
    };
    let read = || -> std::io::Result<String> {
        let file: Box<dyn Read> = match path {
            "-" => Box::new(std::io::stdin()),
            _ => Box::new(std::fs::File::open(path)?),
        };
        let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .build(file);
        let mut bytes = Vec::new();
        decoded
            .take(limits::JSON_BYTES as u64 + 1)
            .read_to_end(&mut bytes)?;
        limits::check_bytes(bytes.len(), limits::JSON_BYTES, "it")
            .map_err(std::io::Error::other)?;
        String::from_utf8(bytes).map_err(std::io::Error::other)
    };
    Ok(Json::parse(
        &read().with_context(|| format!("cannot read {what} from {path}"))?,
        what,
    )?)
}
