use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::Toolchain;
use crate::plugin::Plugin;
use crate::{Progress, cache, files, process};

const PACKAGES: [&str; 3] = [
    "@bytecodealliance/jco@1.42.0",
    "@bytecodealliance/componentize-js@0.23.0",
    "esbuild@0.28.2",
];
const NPM_FLAGS: [&str; 3] = ["--no-audit", "--no-fund", "--loglevel=error"];
const WORLD: [&str; 2] = ["--world-name", "timed-step"];

pub fn main_file(plugin: &Plugin) -> Option<&'static str> {
    ["main.ts", "main.js"]
        .into_iter()
        .find(|name| plugin.has(name))
}

pub struct Jco {
    tools: PathBuf,
}

impl Jco {
    pub fn find(progress: Progress) -> Result<Self> {
        let name = PACKAGES.map(|package| {
            package
                .trim_start_matches("@bytecodealliance/")
                .replace('@', "-")
        });
        let tools = cache::install(&name.join("_"), progress, |folder| {
            files::write(&folder.join("package.json"), "{}")?;
            let mut npm = Command::new("npm");
            process::run(
                npm.current_dir(folder)
                    .args(["install", "--save-exact"])
                    .args(NPM_FLAGS)
                    .args(PACKAGES),
            )?;
            Ok(())
        });
        let advice = format!(
            "cannot run `npm install {}`, which needs Node.js 20 or later (on Debian: `apt install npm`)",
            PACKAGES.join(" ")
        );
        Ok(Self {
            tools: tools.context(advice)?,
        })
    }

    fn jco(&self) -> PathBuf {
        self.tools.join("node_modules/.bin/jco")
    }
}

/// A plugin that has its own `node_modules` is left to manage it.
fn install_packages(plugin: &Plugin, progress: Progress) -> Result<()> {
    let packages = plugin.generated("packages");
    files::remove_folder(&packages)?;
    if !plugin.has("package.json") || plugin.has("node_modules") {
        return Ok(());
    }
    progress("Installing the packages in package.json");
    for name in ["package.json", "package-lock.json", ".npmrc"] {
        if plugin.has(name) {
            files::write(&packages.join(name), files::read(&plugin.dir.join(name))?)?;
        }
    }
    process::run(
        Command::new("npm")
            .current_dir(packages)
            .args(["install", "--omit=dev"])
            .args(NPM_FLAGS),
    )?;
    Ok(())
}

impl Toolchain for Jco {
    fn generate_bindings(&self, plugin: &Plugin) -> Result<()> {
        let bindings = plugin.generated("bindings");
        files::remove_folder(&bindings)?;
        let mut jco = plugin.command(self.jco());
        process::run(
            jco.arg("guest-types")
                .arg(plugin.sdk().join("wit"))
                .args(WORLD)
                .arg("--out-dir")
                .arg(bindings),
        )?;
        Ok(())
    }

    fn compile(&self, plugin: &Plugin, progress: Progress) -> Result<Vec<u8>> {
        install_packages(plugin, progress)?;
        let mut bundle = plugin.command("node");
        process::run(
            bundle
                .arg(plugin.sdk().join("bundle.mjs"))
                .arg(&self.tools)
                .args(main_file(plugin)),
        )?;

        let output = plugin.generated("compiled.wasm");
        let mut jco = plugin.command("node");
        // Relative, since it is a URL, in which a folder's `#` or `%` would mean something else.
        jco.args(["--import", "./.hibernal/sdk/bindings.mjs"])
            .arg(self.jco());
        jco.arg("componentize").arg(plugin.generated("bundle.js"));
        jco.arg("--wit").arg(plugin.sdk().join("wit")).args(WORLD);
        process::run(jco.args(["--disable", "fetch-event", "--out"]).arg(&output))?;
        files::take(&output)
    }
}
