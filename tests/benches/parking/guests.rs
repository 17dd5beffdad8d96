//! Builds the components that are measured.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    C,
    Go,
    Python,
    JavaScript,
}

impl Language {
    pub const ALL: [Self; 5] = [
        Self::Rust,
        Self::C,
        Self::Go,
        Self::Python,
        Self::JavaScript,
    ];

    pub fn folder(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::C => "c",
            Self::Go => "go",
            Self::Python => "python",
            Self::JavaScript => "js",
        }
    }
}

impl std::fmt::Display for Language {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{self:?}")
    }
}

fn path(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("guests")
        .join(folder)
}

pub fn build(folder: &str) -> Result<Vec<u8>> {
    let component = hibernal_toolchains::build(&path(folder), &|step| eprintln!("{step}"))?;
    Ok(fs::read(component)?)
}

pub fn conformance(language: Language) -> Result<Vec<u8>> {
    build(&format!("conformance/{}", language.folder()))
}

pub fn compute(language: Language) -> Result<Vec<u8>> {
    if language != Language::Rust {
        return build(&format!("plain/{}", language.folder()));
    }
    // A package of several programs is no plugin.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("guests");
    let status = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--release", "--bin=compute"])
        .args(["--target=wasm32-wasip2", "--target-dir"])
        .arg(&target)
        .current_dir(path("rust"))
        .status()?;
    ensure!(status.success(), "cannot build the Rust guest");
    Ok(fs::read(target.join("wasm32-wasip2/release/compute.wasm"))?)
}
