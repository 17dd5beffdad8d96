//! A recipe for each language.

mod c;
mod go;
mod go_poll;
mod js;
mod python;
mod rust;

use anyhow::{Result, bail};

use crate::plugin::Plugin;
use crate::{Language, Progress};

/// A language's tools, installed and ready. The plugin's SDK is written before they are used.
pub trait Toolchain {
    /// The version of a tool that this crate's source does not pin.
    fn version(&self) -> String {
        String::new()
    }

    /// Writes what the WIT looks like in the language to `.hibernal/bindings`.
    fn generate_bindings(&self, _plugin: &Plugin) -> Result<()> {
        Ok(())
    }

    /// Gives a component.
    fn compile(&self, plugin: &Plugin, progress: Progress) -> Result<Vec<u8>>;
}

/// C comes last, since a plugin in another language may hold C files too.
pub fn detect(plugin: &Plugin) -> Result<Language> {
    let at_top = |extension| {
        plugin
            .sources_ending(extension)
            .any(|path| path.iter().count() == 1)
    };
    Ok(if plugin.has("Cargo.toml") {
        Language::Rust
    } else if plugin.has("main.py") {
        Language::Python
    } else if js::main_file(plugin).is_some() {
        Language::Js
    } else if at_top("go") {
        Language::Go
    } else if at_top("c") {
        Language::C
    } else {
        bail!(
            "{} is not a plugin: it has no Cargo.toml, main.py, main.ts, main.js, .go file or .c file",
            plugin.dir.display()
        )
    })
}

/// Finds the language's tools, and installs those that are missing.
pub fn toolchain(
    language: Language,
    plugin: &Plugin,
    progress: Progress,
) -> Result<Box<dyn Toolchain>> {
    Ok(match language {
        Language::Rust => Box::new(rust::Cargo::find(plugin, progress)?),
        Language::Python => Box::new(python::ComponentizePy::find(progress)?),
        Language::Js => Box::new(js::Jco::find(progress)?),
        Language::Go => Box::new(go::Go::find(progress)?),
        Language::C => Box::new(c::Zig::find(progress)?),
    })
}
