use std::io::ErrorKind;
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow, bail};

/// Runs a tool and gives its stdout. If it fails, the error holds all that it printed.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| match error.kind() {
            ErrorKind::NotFound => anyhow!("`{program}` is not installed"),
            _ => anyhow!("cannot start `{program}`: {error}"),
        })?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() {
        let printed = stdout + String::from_utf8_lossy(&output.stderr);
        bail!(
            "`{program}` failed ({}):\n{}",
            output.status,
            printed.trim_end()
        );
    }
    Ok(stdout.into_owned())
}
