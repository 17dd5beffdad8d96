use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::plugin::Plugin;
use crate::stamp::Inputs;
use crate::{Language, assets, component, files, languages};

/// Builds the plugin in `dir` if anything has changed, and gives the component's path.
///
/// `progress` is told of each slow step. A compiler's error is passed on whole.
pub fn build(dir: &Path, progress: &dyn Fn(&str)) -> Result<PathBuf> {
    let plugin = Plugin::open(dir)?;
    let language = languages::detect(&plugin)?;
    let toolchain = languages::toolchain(language, &plugin, progress)?;
    let _lock = files::lock(&plugin.generated("lock"))?;

    let (output, stamp) = (plugin.generated("plugin.wasm"), plugin.generated("stamp"));
    let inputs = Inputs::read(&plugin, language, &toolchain.version())?;
    if output.exists() && fs::read_to_string(&stamp).ok() == Some(inputs.stamp(&plugin)?) {
        return Ok(output);
    }

    files::write(&stamp, "")?;
    write_sdk(&plugin, language)?;
    toolchain.generate_bindings(&plugin)?;
    progress(&format!("Compiling {} ({language})", dir.display()));
    let compiled = toolchain.compile(&plugin, progress);
    let mut bytes = compiled.with_context(|| format!("cannot build {}", dir.display()))?;
    if plugin.has("hibernal.toml") {
        component::append_manifest(&mut bytes, &files::read(&plugin.dir.join("hibernal.toml"))?);
    }
    // Renamed into place, because a process that built it earlier may be reading it.
    let staged = plugin.generated("staged.wasm");
    files::write(&staged, bytes)?;
    fs::rename(&staged, &output)?;
    files::write(&stamp, inputs.stamp(&plugin)?)?;
    Ok(output)
}

/// Writes the SDK and its bindings without compiling, for editors and linters.
pub fn prepare(dir: &Path, progress: &dyn Fn(&str)) -> Result<()> {
    let plugin = Plugin::open(dir)?;
    let language = languages::detect(&plugin)?;
    let toolchain = languages::toolchain(language, &plugin, progress)?;
    let _lock = files::lock(&plugin.generated("lock"))?;
    write_sdk(&plugin, language)?;
    toolchain.generate_bindings(&plugin)
}

fn write_sdk(plugin: &Plugin, language: Language) -> Result<()> {
    files::write(&plugin.generated(".gitignore"), "*\n")?;
    let (folder, sdk) = (plugin.sdk(), assets::sdk(language));
    for asset in &sdk {
        files::write(&folder.join(&asset.path), &asset.content)?;
    }
    for path in files::list(&folder, |_| false)? {
        if !sdk.iter().any(|asset| asset.path == path) {
            fs::remove_file(folder.join(path))?;
        }
    }
    Ok(())
}
