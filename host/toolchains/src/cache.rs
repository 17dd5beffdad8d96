//! The user's cache of toolchains, with a folder for each pinned version.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{Progress, files, process};

pub fn root() -> Result<PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let root = variable("HIBERNAL_CACHE").or_else(|| {
        let caches = variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        Some(caches?.join("hibernal"))
    });
    Ok(path::absolute(
        root.context("there is no home folder; set HIBERNAL_CACHE")?,
    )?)
}

/// Gives the tool's folder, which `fill` makes if no process has yet finished doing so.
pub fn install(
    name: &str,
    progress: Progress,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let root = root()?;
    let folder = root.join(name);
    let finished = folder.join(".installed");
    if finished.exists() {
        return Ok(folder);
    }
    let _lock = files::lock(&root.join(format!("{name}.lock")))?;
    if !finished.exists() {
        progress(&format!("Installing {name} in {}", root.display()));
        files::remove_folder(&folder)?;
        fill(&folder)?;
        files::write(&finished, "")?;
    }
    Ok(folder)
}

/// Installs a package from PyPI in a virtual environment of its own, and gives that one's `bin`.
pub fn install_from_pypi(package: &str, version: &str, progress: Progress) -> Result<PathBuf> {
    let requirement = format!("{package}=={version}");
    let folder = install(&format!("{package}-{version}"), progress, |folder| {
        process::run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        process::run(Command::new(folder.join("bin/pip")).args([
            "install",
            "--quiet",
            &requirement,
        ]))?;
        Ok(())
    });
    let advice = format!(
        "cannot run `pip install {requirement}`, which needs Python 3 with venv \
         (on Debian: `apt install python3-venv`)"
    );
    Ok(folder.context(advice)?.join("bin"))
}
