//! Components, each built from source when a test first needs it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use super::hibernal;
use super::process::Process;

/// A path in this repository.
pub fn source(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    root.join(path).canonicalize().unwrap()
}

/// A path that lasts from one run of the tests to the next.
pub fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

pub fn target_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("guests")
}

fn once(name: &str, make: impl FnOnce() -> PathBuf) -> PathBuf {
    static MADE: Mutex<BTreeMap<String, Arc<OnceLock<PathBuf>>>> = Mutex::new(BTreeMap::new());
    let slot = MADE.lock().unwrap().entry(name.into()).or_default().clone();
    slot.get_or_init(make).clone()
}

pub fn build(folder: &Path) -> PathBuf {
    let built = hibernal(&["build"]).arg(folder).succeeds();
    built.stdout.trim_end().into()
}

/// The plugin in this folder of `tests/guests`.
pub fn plugin(folder: &str) -> PathBuf {
    once(folder, || build(&source("tests/guests").join(folder)))
}

/// A copy of that plugin, after a change to the copy's folder. Each change needs its own name.
pub fn changed_plugin(folder: &str, name: &str, change: impl FnOnce(&Path)) -> PathBuf {
    once(name, || {
        let copy = kept(name);
        copy_sources(&source("tests/guests").join(folder), &copy);
        change(&copy);
        build(&copy)
    })
}

fn copy_sources(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let name = entry.unwrap().file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_file() {
            fs::copy(from, to).unwrap();
        } else if name != ".hibernal" {
            copy_sources(&from, &to);
        }
    }
}

pub fn script() -> PathBuf {
    plugin("script")
}

/// The script, with this manifest in place of its own.
pub fn script_with(manifest: &str) -> Vec<u8> {
    let mut component = fs::read(script()).unwrap();
    let section = wasm_encoder::CustomSection {
        name: "hibernal:manifest".into(),
        data: manifest.as_bytes().into(),
    };
    wasm_encoder::Section::append_to(&section, &mut component);
    component
}

/// Newer code for the same workflow. Its `edition` is `revised`, and its manifest has a
/// deadline of two days and asks for HTTP.
pub fn revised_script() -> PathBuf {
    changed_plugin("script", "revised-script", |folder| {
        let manifest = "name = 'script'\ndeadline = '2d'\nasks.http = ['127.0.0.1']\n";
        fs::write(folder.join("hibernal.toml"), manifest).unwrap();
        fs::write(folder.join("src/edition.txt"), "revised").unwrap();
    })
}

/// For what is not a plugin. Gives the folder that the programs are in.
fn cargo_build(folder: &str, target: Option<&str>) -> PathBuf {
    once(&format!("{folder} for {target:?}"), || {
        let mut cargo = Command::new("cargo");
        cargo
            .args(["build", "--release", "--locked"])
            .args(target.map(|target| format!("--target={target}")))
            .env("CARGO_TARGET_DIR", target_dir())
            .current_dir(source("tests/guests").join(folder));
        Process::spawn(&mut cargo).succeeds();
        target_dir().join(target.unwrap_or("")).join("release")
    })
}

/// A program of `tests/guests/rust`, as a component. Its input is how many milliseconds it sleeps for.
pub fn program(name: &str) -> PathBuf {
    cargo_build("rust", Some("wasm32-wasip2")).join(format!("{name}.wasm"))
}

/// What that program's native build prints, in an empty folder.
pub fn native_output(name: &str) -> String {
    let folder = tempfile::TempDir::new().unwrap();
    let mut no_sleep = tempfile::NamedTempFile::new().unwrap();
    write!(no_sleep, "0").unwrap();
    let output = Command::new(cargo_build("rust", None).join(name))
        .current_dir(&folder)
        .stdin(no_sleep.reopen().unwrap())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The two components of `tests/guests/composed`, plugged together by wac.
pub fn composed() -> PathBuf {
    once("composed", || {
        let output = kept("composed.wasm");
        let mut plug = Command::new(cargo_build("composed/plug", None).join("plug"));
        plug.args(["composed/outer", "composed/inner"].map(plugin));
        Process::spawn(plug.arg(&output)).succeeds();
        output
    })
}
