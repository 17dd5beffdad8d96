use std::ffi::{OsStr, OsString};
use std::process::Command;

use serde_json::Value;

use super::process::{Finished, Process};
use super::{assert_contains, guests};

/// A command line, which can be run any number of times.
#[derive(Clone)]
#[must_use]
pub struct Call {
    args: Vec<OsString>,
    env: Vec<(&'static str, OsString)>,
}

/// For commands that use no data folder. [`super::Host::hibernal`] is for the rest.
pub fn hibernal(args: &[&str]) -> Call {
    let bare = Call {
        args: Vec::new(),
        env: Vec::new(),
    };
    bare.args(args)
        .env("CARGO_TARGET_DIR", guests::target_dir())
}

impl Call {
    pub fn arg(&self, arg: impl AsRef<OsStr>) -> Self {
        self.args(&[arg])
    }

    pub fn args(&self, args: &[impl AsRef<OsStr>]) -> Self {
        let mut call = self.clone();
        call.args.extend(args.iter().map(OsString::from));
        call
    }

    pub fn env(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        let mut call = self.clone();
        call.env.push((name, value.into()));
        call
    }

    pub fn input(&self, json: impl ToString) -> Self {
        self.args(&["--input", &json.to_string()])
    }

    pub fn skip_time(&self) -> Self {
        self.arg("--skip-time")
    }

    pub fn spawn(&self) -> Process {
        Process::spawn(&mut self.command())
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hibernal"));
        // A developer's own database and collector are not to be touched.
        command.env_remove("HIBERNAL_DB");
        command
            .env_remove("HIBERNAL_TOKEN")
            .env_remove("HIBERNAL_TENANT");
        command.env_remove("OTEL_EXPORTER_OTLP_ENDPOINT");
        command.args(&self.args).envs(self.env.clone());
        command
    }

    #[track_caller]
    pub fn succeeds(&self) -> Finished {
        self.spawn().succeeds()
    }

    /// What a command that succeeds prints.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.succeeds().json()
    }

    /// Asserts an orderly failure that says this.
    #[track_caller]
    pub fn fails(&self, saying: &str) -> Finished {
        let finished = self.spawn().fails();
        assert_contains(&finished.stderr, saying);
        finished
    }

    /// Runs until it has committed a park that starts with this, such as `signal go`, then `kill -9`.
    #[track_caller]
    pub fn killed_when_parked(&self, waiting_for: &str) -> Finished {
        self.spawn().parked(waiting_for).kill()
    }
}
