use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::Toolchain;
use crate::plugin::Plugin;
use crate::{Progress, cache, files, process};

const TARGET: &str = "wasm32-wasip2";

pub struct Cargo {
    version: String,
}

impl Cargo {
    pub fn find(plugin: &Plugin, progress: Progress) -> Result<Self> {
        let version = process::run(plugin.command("rustc").arg("--version"))
            .context("cannot find Rust; install it with rustup, from https://rustup.rs")?;
        let libraries = process::run(plugin.command("rustc").args([
            "--print=target-libdir",
            "--target",
            TARGET,
        ]))?;
        let _lock = files::lock(&cache::root()?.join("rustup.lock"))?;
        if !Path::new(libraries.trim_end()).exists() {
            progress(&format!("Installing Rust's {TARGET} target"));
            process::run(plugin.command("rustup").args(["target", "add", TARGET]))
                .with_context(|| format!("cannot run `rustup target add {TARGET}`"))?;
        }
        Ok(Self { version })
    }
}

impl Toolchain for Cargo {
    fn version(&self) -> String {
        self.version.clone()
    }

    fn compile(&self, plugin: &Plugin, _: Progress) -> Result<Vec<u8>> {
        let target_dir = match env::var_os("CARGO_TARGET_DIR") {
            Some(shared) => path::absolute(shared)?,
            None => plugin.generated("target"),
        };
        let cargo = |arguments: &[&str]| {
            let mut command = plugin.command("cargo");
            command
                .args(arguments)
                .args(["--quiet", "--release", "--target", TARGET]);
            process::run(command.env("CARGO_TARGET_DIR", &target_dir))
        };
        // In a shared folder, cargo takes two plugins of one name for the same package.
        let _lock = files::lock(&target_dir.join("hibernal.lock"))?;
        cargo(&["clean", "--package", &package_name(plugin)?])?;
        // The first build's errors are for people. The second does no work, and names the output.
        cargo(&["build"])?;
        files::read(&artifact(
            plugin,
            &cargo(&["build", "--message-format=json"])?,
        )?)
    }
}

fn package_name(plugin: &Plugin) -> Result<String> {
    let manifest: toml::Table = plugin
        .read_text("Cargo.toml")?
        .parse()
        .context("cannot read Cargo.toml")?;
    let name = manifest
        .get("package")
        .and_then(|package| package.get("name")?.as_str());
    Ok(name.context("Cargo.toml has no package name")?.to_owned())
}

fn artifact(plugin: &Plugin, messages: &str) -> Result<PathBuf> {
    let manifest = plugin.dir.join("Cargo.toml");
    let mut components = Vec::new();
    for line in messages.lines() {
        let message: Value = serde_json::from_str(line)?;
        if message["manifest_path"].as_str() == manifest.to_str() {
            let names = message["filenames"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            components.extend(
                names
                    .filter(|name| name.ends_with(".wasm"))
                    .map(PathBuf::from),
            );
        }
    }
    match components.as_slice() {
        [component] => Ok(component.clone()),
        _ => bail!(
            "the package must have one `fn main`, or else `crate-type = [\"cdylib\"]` under `[lib]`"
        ),
    }
}
