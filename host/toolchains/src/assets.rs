//! The WIT, SDKs and templates, which are inside the binary.
//!
//! `assets` holds links to them, which `cargo package` follows. It leaves out any folder that has a
//! `Cargo.toml`, so the Rust ones are linked file by file, and that file under another name.

use std::borrow::Cow;
use std::path::PathBuf;

use rust_embed::Embed;

use crate::Language;

#[derive(Embed)]
#[folder = "assets/wit"]
struct Wit;

#[derive(Embed)]
#[folder = "assets/plugins"]
#[exclude = "*/.*"]
#[exclude = "*/__pycache__/*"]
#[exclude = "*/node_modules/*"]
#[exclude = "*/target/*"]
struct Plugins;

/// This crate's own source, so that a change to a recipe rebuilds what it made.
#[derive(Embed)]
#[folder = "src"]
struct Recipes;

pub struct Asset {
    pub path: PathBuf,
    pub content: Cow<'static, [u8]>,
}

/// The language's SDK, with the WIT in its `wit` folder.
pub fn sdk(language: Language) -> Vec<Asset> {
    let sources = under::<Plugins>(&format!("sdk/{language}/"), "");
    let worlds = under::<Plugins>("sdk/wit/", "wit/");
    sources
        .chain(worlds)
        .chain(under::<Wit>("", "wit/"))
        .collect()
}

pub fn template(language: Language) -> Vec<Asset> {
    under::<Plugins>(&format!("examples/hello-{language}/"), "").collect()
}

pub fn recipes() -> impl Iterator<Item = Asset> {
    under::<Recipes>("", "")
}

fn under<E: Embed>(prefix: &str, new_prefix: &str) -> std::vec::IntoIter<Asset> {
    let assets = E::iter().filter_map(|name| {
        let path = name
            .strip_prefix(prefix)?
            .replace("Cargo.toml.in", "Cargo.toml");
        Some(Asset {
            path: format!("{new_prefix}{path}").into(),
            content: E::get(&name)?.data,
        })
    });
    assets.collect::<Vec<_>>().into_iter()
}
