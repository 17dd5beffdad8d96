use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use super::Toolchain;
use super::go_poll::skip_empty_polls;
use crate::plugin::Plugin;
use crate::{Progress, cache, component, files, process};

/// The SDK reads the scheduler's count of runnable goroutines, which is new in this version.
const OLDEST_MINOR_VERSION: u32 = 26;
const CONDA_VERSION: &str = "1.26.3";

pub struct Go {
    program: PathBuf,
    version: String,
}

impl Go {
    pub fn find(progress: Progress) -> Result<Self> {
        if let Some(go) = Self::at(Path::new("go")).ok().filter(Self::is_new_enough) {
            return Ok(go);
        }
        let package = format!("go-nocgo={CONDA_VERSION}");
        let folder = cache::install(&format!("go-{CONDA_VERSION}"), progress, |folder| {
            let mut micromamba = Command::new("micromamba");
            micromamba.args([
                "create",
                "--yes",
                "--quiet",
                "--override-channels",
                "--channel=conda-forge",
            ]);
            process::run(micromamba.arg("--prefix").arg(folder).arg(&package))?;
            Ok(())
        });
        let advice = format!(
            "Go 1.{OLDEST_MINOR_VERSION} or later is not on PATH; install it from https://go.dev/dl, \
             or with `micromamba install -c conda-forge {package}`"
        );
        Self::at(&folder.context(advice)?.join("bin/go"))
    }

    fn at(program: &Path) -> Result<Self> {
        let version = process::run(Command::new(program).args(["env", "GOVERSION"]))?;
        Ok(Self {
            program: program.to_owned(),
            version,
        })
    }

    fn is_new_enough(&self) -> bool {
        let rest = self.version.split_once("go1.").map_or("", |(_, rest)| rest);
        let minor = rest.split(|c: char| !c.is_ascii_digit()).next();
        minor.and_then(|minor| minor.parse().ok()) >= Some(OLDEST_MINOR_VERSION)
    }

    fn command(&self, plugin: &Plugin) -> Command {
        let mut command = plugin.command(&self.program);
        command.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")]);
        command
    }
}

impl Toolchain for Go {
    fn version(&self) -> String {
        self.version.clone()
    }

    fn compile(&self, plugin: &Plugin, _: Progress) -> Result<Vec<u8>> {
        // Go sees these files in the plugin's folder, though they are not written there.
        let mut added = json!({
            "hibernal_adapter.go": plugin.sdk().join("entry/adapter.go"),
            "hibernal_command.go": plugin.sdk().join("entry/command.go"),
        });
        if !plugin.has("go.mod") {
            added["go.mod"] = json!(plugin.sdk().join("entry/default.mod"));
        }
        let overlay = plugin.generated("overlay.json");
        files::write(&overlay, json!({ "Replace": added }).to_string())?;
        let go = |verb| {
            let mut command = self.command(plugin);
            command
                .args([verb, "-buildvcs=false", "-overlay"])
                .arg(&overlay);
            command
        };

        let imported = process::run(go("list").arg("-deps"))?;
        let is_step = imported.lines().any(|package| package == "hibernal");
        let output = plugin.generated("compiled.wasm");
        let mut build = go("build");
        build.args([
            "-buildmode=c-shared",
            "-trimpath",
            "-ldflags=-checklinkname=0",
        ]);
        build.args((!is_step).then_some("-tags=hibernal_command"));
        process::run(build.arg("-o").arg(&output))?;
        let world = if is_step { "guest" } else { "command" };
        component::reactor(plugin, world, skip_empty_polls(&files::take(&output)?)?)
    }
}
