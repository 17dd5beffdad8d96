//! Options that several commands take.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use chrono::TimeDelta;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hibernal_engine::{
    CompileLimits, Compiler, Config, Json, Limits, Mailer, NodeConfig, Scope, limits,
};

#[derive(clap::Args)]
pub struct Storage {
    /// Where runs, the key and compiled code are kept [default: hibernal in the user's data folder]
    #[arg(long, env = "HIBERNAL_DATA", value_name = "DIR", global = true)]
    data: Option<PathBuf>,
    /// Keep runs in this PostgreSQL database, in place of SQLite in the data folder
    #[arg(
        long,
        env = "HIBERNAL_DB",
        value_name = "URL",
        hide_env_values = true,
        global = true
    )]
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
            compiler: Some(compiler(CompileLimits::default())?),
            ..Config::new(data)
        })
    }
}

fn compiler(limits: CompileLimits) -> Result<Compiler> {
    // On Linux this is the running program even after an upgrade has replaced its file.
    let program = match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => std::env::current_exe()?,
    };
    Ok(Compiler { program, limits })
}

/// For the commands that run steps.
#[derive(clap::Args)]
pub struct Hosting {
    /// How long a step may compute between two waits
    #[arg(long, value_name = "DURATION", value_parser = hibernal_when::duration)]
    #[arg(default_value = format!("{}s", Limits::default().cpu.as_secs()))]
    max_cpu: TimeDelta,
    /// How much memory a step may have
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory_bytes >> 20)]
    max_memory: usize,
    /// How much CPU time a component may take to compile
    #[arg(long, value_name = "DURATION", value_parser = hibernal_when::duration)]
    #[arg(default_value = format!("{}s", CompileLimits::default().cpu.as_secs()))]
    max_compile_time: TimeDelta,
    /// How much memory that may take
    #[arg(long, value_name = "MIB", default_value_t = CompileLimits::default().memory_bytes >> 20)]
    max_compile_memory: u64,
    /// The mail server, such as smtp://user:password@mail.example.com:587
    #[arg(
        long,
        env = "HIBERNAL_SMTP",
        value_name = "URL",
        hide_env_values = true,
        requires = "mail_from"
    )]
    smtp: Option<String>,
    /// The sender of mail that names none
    #[arg(
        long,
        env = "HIBERNAL_MAIL_FROM",
        value_name = "ADDRESS",
        requires = "smtp"
    )]
    mail_from: Option<String>,
}

impl Hosting {
    pub fn config(&self, storage: &Storage) -> Result<Config> {
        let limits = CompileLimits {
            cpu: self.max_compile_time.to_std()?,
            memory_bytes: self.max_compile_memory.saturating_mul(1 << 20),
        };
        Ok(Config {
            compiler: Some(compiler(limits)?),
            ..storage.config()?
        })
    }

    pub fn node_config(&self, scope: Scope) -> Result<NodeConfig> {
        let mail = self.smtp.as_ref().zip(self.mail_from.as_ref());
        Ok(NodeConfig {
            limits: Limits {
                memory_bytes: self.max_memory.saturating_mul(1 << 20),
                cpu: self.max_cpu.to_std()?,
            },
            mailer: mail
                .map(|(url, sender)| Mailer::new(url, sender))
                .transpose()?,
            ..NodeConfig::new(scope)
        })
    }
}

/// An enum's names, which help and completions then show.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames
        + std::str::FromStr<Err = strum::ParseError>
        + Clone
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

/// JSON text, `@FILE`, or `@-` for stdin. `what` names the value in errors.
pub fn json(argument: &str, what: &str) -> Result<Json> {
    let Some(path) = argument.strip_prefix('@') else {
        return Ok(Json::parse(argument, what)?);
    };
    let text = read_text(path, limits::JSON_BYTES)
        .with_context(|| format!("cannot read {what} from {path}"))?;
    Ok(Json::parse(&text, what)?)
}

/// A file, or stdin for `-`: UTF-8, or UTF-16 with a byte order mark.
pub fn read_text(path: &str, limit: usize) -> Result<String> {
    let file: Box<dyn Read> = match path {
        "-" => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path)?),
    };
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    let mut bytes = Vec::new();
    decoded.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    limits::check_bytes(bytes.len(), limit, "it")?;
    Ok(String::from_utf8(bytes)?)
}
