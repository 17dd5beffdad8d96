use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::Toolchain;
use crate::plugin::Plugin;
use crate::{Progress, cache, files, process};

const COMPONENTIZE_PY_VERSION: &str = "0.25.1";
/// The interpreter inside that version.
const PYTHON_VERSION: &str = "3.14";

pub struct ComponentizePy {
    bin: PathBuf,
}

impl ComponentizePy {
    pub fn find(progress: Progress) -> Result<Self> {
        let bin = cache::install_from_pypi("componentize-py", COMPONENTIZE_PY_VERSION, progress)?;
        Ok(Self { bin })
    }

    fn command(&self, plugin: &Plugin) -> Command {
        let mut command = plugin.command(self.bin.join("componentize-py"));
        command
            .arg("--wit-path")
            .arg(plugin.sdk().join("wit"))
            .args(["--world", "guest"]);
        // The user's own environment would lend packages that are not in requirements.txt.
        command
            .env_remove("VIRTUAL_ENV")
            .env_remove("PYTHONPATH")
            .env("RUST_BACKTRACE", "0");
        command
    }

    fn install_packages(&self, plugin: &Plugin, progress: Progress) -> Result<PathBuf> {
        let packages = plugin.generated("packages");
        files::remove_folder(&packages)?;
        fs::create_dir(&packages)?;
        if plugin.has("requirements.txt") {
            progress("Installing the packages in requirements.txt");
            let mut pip = plugin.command(self.bin.join("pip"));
            pip.args([
                "install",
                "--quiet",
                "--no-compile",
                "--requirement",
                "requirements.txt",
            ])
            .args(["--only-binary=:all:", "--platform=wasi_0_0_0_wasm32"])
            .args(["--python-version", PYTHON_VERSION, "--target"])
            .arg(&packages);
            process::run(&mut pip).context("each requirement must have a pure-Python wheel")?;
        }
        Ok(packages)
    }
}

impl Toolchain for ComponentizePy {
    fn generate_bindings(&self, plugin: &Plugin) -> Result<()> {
        let bindings = plugin.generated("bindings");
        files::remove_folder(&bindings)?;
        process::run(self.command(plugin).arg("bindings").arg(bindings))?;
        Ok(())
    }

    fn compile(&self, plugin: &Plugin, progress: Progress) -> Result<Vec<u8>> {
        let packages = self.install_packages(plugin, progress)?;
        let output = plugin.generated("compiled.wasm");
        let mut command = self.command(plugin);
        command
            .args(["componentize", "hibernal_entry", "--output"])
            .arg(&output);
        // hibernal_runtime/sources.py counts on this order.
        for folder in [&plugin.sdk(), &plugin.dir, &packages] {
            command.arg("--python-path").arg(folder);
        }
        process::run(&mut command)?;
        files::take(&output)
    }
}
