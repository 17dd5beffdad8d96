//! A digest of all that a build depends on. Files outside the plugin's folder are not in it.

use std::path::Path;

use anyhow::Result;

use crate::plugin::Plugin;
use crate::{Language, assets, files};

/// The build itself may write this, so it is read again afterwards.
const LOCK_FILE: &str = "Cargo.lock";

pub struct Inputs(blake3::Hasher);

impl Inputs {
    pub fn read(plugin: &Plugin, language: Language, tool_version: &str) -> Result<Self> {
        let mut inputs = Self(blake3::Hasher::new());
        inputs.add(Path::new("version"), tool_version.as_bytes());
        for asset in assets::recipes().chain(assets::sdk(language)) {
            inputs.add(&asset.path, &asset.content);
        }
        for path in plugin.sources.iter().filter(|path| *path != LOCK_FILE) {
            inputs.add(path, &files::read(&plugin.dir.join(path))?);
        }
        Ok(inputs)
    }

    pub fn stamp(&self, plugin: &Plugin) -> Result<String> {
        let mut all = Self(self.0.clone());
        if plugin.has(LOCK_FILE) {
            all.add(
                Path::new(LOCK_FILE),
                &files::read(&plugin.dir.join(LOCK_FILE))?,
            );
        }
        Ok(all.0.finalize().to_string())
    }

    fn add(&mut self, name: &Path, content: &[u8]) {
        for part in [name.as_os_str().as_encoded_bytes(), content] {
            self.0.update(&part.len().to_le_bytes()).update(part);
        }
    }
}
