use std::path::{self, Path};

use anyhow::{Result, ensure};

use crate::{Language, assets, files};

/// Writes the language's example into `dir`, named after that folder.
///
/// If any of its files is there already, it writes none.
pub fn new(language: Language, dir: &Path) -> Result<()> {
    let template = assets::template(language);
    for asset in &template {
        let path = dir.join(&asset.path);
        ensure!(
            path.symlink_metadata().is_err(),
            "{} already exists",
            path.display()
        );
    }
    let name = plugin_name(&path::absolute(dir)?);
    for asset in &template {
        let text = str::from_utf8(&asset.content)?.replace(&format!("hello-{language}"), &name);
        files::write(&dir.join(&asset.path), text)?;
    }
    Ok(())
}

/// A name that hibernal, cargo and Go all take.
fn plugin_name(dir: &Path) -> String {
    let folder = dir
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let starts_with_letter = words
        .first()
        .is_some_and(|word| word.starts_with(char::is_alphabetic));
    // The SDK has the name `hibernal`.
    if !starts_with_letter || words == ["hibernal"] {
        words.insert(0, "step");
    }
    words.join("-")
}
