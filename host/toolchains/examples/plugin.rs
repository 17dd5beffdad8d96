//! Builds or prepares plugins without the rest of the host: `plugin build|prepare DIR...`.

use std::path::Path;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let verb = arguments.next().unwrap_or_default();
    let progress = |step: &str| eprintln!("{step}");
    for dir in arguments {
        let dir = Path::new(&dir);
        match verb.as_str() {
            "build" => println!("{}", hibernal_toolchains::build(dir, &progress)?.display()),
            "prepare" => hibernal_toolchains::prepare(dir, &progress)?,
            _ => bail!("usage: plugin build|prepare DIR..."),
        }
    }
    Ok(())
}
