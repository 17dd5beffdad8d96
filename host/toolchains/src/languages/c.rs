use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Toolchain;
use crate::plugin::Plugin;
use crate::{Progress, cache, component, files, process};

const ZIG_VERSION: &str = "0.17.1";

const FLAGS: &[&str] = &[
    "--target=wasm32-wasi",
    "-O2",
    // Zig takes -O2 to mean that assertions are off.
    "-UNDEBUG",
    "-g0",
    "-Wl,-z,stack-size=1048576",
    // setjmp and longjmp, as the exception handling that the host can park in.
    "-mexception-handling",
    "-mllvm",
    "-wasm-enable-sjlj",
    "-mllvm",
    "-wasm-use-legacy-eh=false",
    "-I.",
    "-I.hibernal/sdk",
    "-I.hibernal/bindings",
    ".hibernal/sdk/entry/runtime.c",
];

pub struct Zig {
    bin: PathBuf,
}

impl Zig {
    pub fn find(progress: Progress) -> Result<Self> {
        Ok(Self {
            bin: cache::install_from_pypi("ziglang", ZIG_VERSION, progress)?,
        })
    }
}

impl Toolchain for Zig {
    fn generate_bindings(&self, plugin: &Plugin) -> Result<()> {
        let (mut resolve, world) = component::world(plugin, "guest")?;
        let options = wit_bindgen_c::Opts {
            no_object_file: true,
            ..Default::default()
        };
        let mut generated = wit_bindgen_core::Files::default();
        options
            .build()
            .generate(&mut resolve, world, &mut generated)?;
        for (name, content) in generated.iter() {
            files::write(&plugin.generated("bindings").join(name), content)?;
        }
        Ok(())
    }

    fn compile(&self, plugin: &Plugin, _: Progress) -> Result<Vec<u8>> {
        let output = plugin.generated("compiled.wasm");
        let mut zig = plugin.command(self.bin.join("python-zig"));
        zig.arg("cc")
            .args(FLAGS)
            .arg("-o")
            .arg(&output)
            .args(plugin.sources_ending("c"));
        let is_step = includes_sdk(plugin)?;
        if is_step {
            let sdk = files::list(&plugin.sdk(), |path| {
                path.extension().is_none_or(|ending| ending != "c")
            })?;
            zig.args(sdk.iter().map(|name| Path::new(".hibernal/sdk").join(name)));
            zig.args([".hibernal/bindings/guest.c", "-mexec-model=reactor"]);
        }
        if plugin.has("compile_flags.txt") {
            let flags = plugin.read_text("compile_flags.txt")?;
            zig.args(flags.lines().map(str::trim).filter(|flag| !flag.is_empty()));
        }
        process::run(&mut zig)?;
        let module = files::take(&output)?;
        if is_step {
            component::reactor(plugin, "guest", module)
        } else {
            component::command(&module)
        }
    }
}

fn includes_sdk(plugin: &Plugin) -> Result<bool> {
    for path in plugin.sources_ending("c").chain(plugin.sources_ending("h")) {
        let source = plugin.read_text(path)?;
        if source
            .lines()
            .any(|line| line.trim_start().starts_with('#') && line.contains("hibernal.h"))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
