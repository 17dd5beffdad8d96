use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::files;

/// A plugin's folder, and the sources in it.
pub struct Plugin {
    /// Absolute.
    pub dir: PathBuf,
    /// Relative and sorted, without hidden files, installed packages or output.
    pub sources: Vec<PathBuf>,
}

impl Plugin {
    pub fn open(dir: &Path) -> Result<Self> {
        let dir = dir
            .canonicalize()
            .with_context(|| format!("cannot open {}", dir.display()))?;
        let sources = files::list(&dir, |path| !is_source(path))?;
        Ok(Self { dir, sources })
    }

    pub fn has(&self, name: &str) -> bool {
        self.dir.join(name).exists()
    }

    /// The sources with this extension, at any depth.
    pub fn sources_ending(&self, extension: &str) -> impl Iterator<Item = &PathBuf> {
        self.sources
            .iter()
            .filter(move |path| path.extension().is_some_and(|own| own == extension))
    }

    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<String> {
        Ok(String::from_utf8_lossy(&files::read(&self.dir.join(path))?).into_owned())
    }

    pub fn generated(&self, name: &str) -> PathBuf {
        self.dir.join(".hibernal").join(name)
    }

    pub fn sdk(&self) -> PathBuf {
        self.generated("sdk")
    }

    /// A command that runs in the plugin's folder, so that errors name files as the user does.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.dir);
        command
    }
}

fn is_source(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // These files mark a virtual environment and cargo's output.
    let marked = ["pyvenv.cfg", "CACHEDIR.TAG"]
        .iter()
        .any(|mark| path.join(mark).exists());
    !(name.starts_with('.') || name == "node_modules" || name == "__pycache__" || marked)
}
