//! `new` and `build`, and the way from any `PATH` to a component.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hibernal_engine::{Manifest, Name, limits};
use hibernal_toolchains::Language;

use crate::progress::Progress;
use crate::terminal;

#[derive(clap::Args)]
pub struct NewArgs {
    /// rust, python, js, go or c
    #[arg(long)]
    lang: Language,
    dir: PathBuf,
}

#[derive(clap::Args)]
pub struct BuildArgs {
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub fn new(args: &NewArgs) -> Result<()> {
    hibernal_toolchains::new(args.lang, &args.dir)?;
    terminal::note(format_args!(
        "made {0}; run it with: hibernal run {0}",
        args.dir.display()
    ));
    Ok(())
}

pub fn build(args: &BuildArgs) -> Result<()> {
    Ok(terminal::line(built(&args.dir)?.display())?)
}

fn built(dir: &Path) -> Result<PathBuf> {
    let progress = Progress::default();
    hibernal_toolchains::build(dir, &|stage| progress.stage(stage))
}

/// The manifest's, or else the file's or folder's, as far as that is a name.
pub fn name(manifest: &Manifest, path: &Path) -> Name {
    let path = std::path::absolute(path).unwrap_or_default();
    let of_path = if path.is_dir() {
        path.file_name()
    } else {
        path.file_stem()
    };
    let name = manifest
        .name
        .clone()
        .or_else(|| of_path?.to_str()?.parse().ok());
    name.unwrap_or_else(|| "step".parse().expect("it is a name"))
}

/// Reads a component, after building it if the path is a folder.
pub fn component(path: &Path) -> Result<Vec<u8>> {
    let file = if path.is_dir() {
        built(path)?
    } else {
        path.to_owned()
    };
    let read = || -> Result<Vec<u8>> {
        limits::check_bytes(
            file.metadata()?.len() as usize,
            limits::COMPONENT_BYTES,
            "it",
        )?;
        Ok(std::fs::read(&file)?)
    };
    read().with_context(|| format!("cannot read {}", file.display()))
}
