//! Rewrites and compiles uploads in a child process, which cannot take the host down with it.
//!
//! The child reads its input on stdin, and writes its output or its [`Error`] on stdout. It is given no
//! file, key or environment.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

use crate::{Code, Error, Json, Result, TenantId, plugin};

const CHILDREN: usize = 2;
const NICENESS: i32 = 5;
/// A busy machine must not fail an upload, so the limit is on CPU time. By the clock it has this many times as long.
const PATIENCE: u32 = 10;
const REFUSED: i32 = 3;

#[derive(Debug, Clone)]
pub struct Compiler {
    /// It must pass its second argument to [`Compiler::serve`] when its first is [`Compiler::COMMAND`].
    pub program: PathBuf,
    pub limits: CompileLimits,
}

/// For the rewrite, and again for the compile.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct CompileLimits {
    pub cpu: Duration,
    pub memory_bytes: u64,
}

impl Default for CompileLimits {
    fn default() -> Self {
        Self {
            cpu: Duration::from_secs(5 * 60),
            memory_bytes: 4 << 30,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Job {
    Rewrite,
    Compile,
}

impl Job {
    fn run(self, input: &[u8]) -> Result<Vec<u8>> {
        match self {
            Self::Rewrite => plugin::rewrite(input),
            Self::Compile => plugin::settings()
                .compile(input)
                .map_err(plugin::cannot_compile),
        }
    }
}

impl Compiler {
    pub const COMMAND: &str = "compile-child";

    /// The child's whole life.
    pub fn serve(argument: &str) -> anyhow::Result<()> {
        let (job, limits): (Job, CompileLimits) = serde_json::from_str(argument)?;
        let seconds = limits.cpu_seconds();
        // Past the soft limit on CPU time comes SIGXCPU, which tells that cause from any other kill.
        for (resource, soft, hard) in [
            (Resource::Cpu, seconds, seconds + 5),
            (Resource::Data, limits.memory_bytes, limits.memory_bytes),
            (Resource::Core, 0, 0),
            (Resource::Fsize, 0, 0),
        ] {
            let most = rustix::process::getrlimit(resource)
                .maximum
                .unwrap_or(u64::MAX);
            setrlimit(
                resource,
                Rlimit {
                    current: Some(soft.min(most)),
                    maximum: Some(hard.min(most)),
                },
            )?;
        }
        rustix::process::nice(NICENESS)?;
        let mut input = Vec::new();
        let done = match std::io::stdin().read_to_end(&mut input) {
            Err(error) if error.kind() == std::io::ErrorKind::OutOfMemory => {
                Err(limits.out_of_memory())
            }
            read => read.map(|_| job.run(&input))?,
        };
        let (status, output) = match done {
            Ok(output) => (0, output),
            Err(error) => (REFUSED, Json::of(&error).as_str().into()),
        };
        let mut stdout = std::io::stdout();
        stdout.write_all(&output).and_then(|()| stdout.flush())?;
        std::process::exit(status)
    }

    async fn run(&self, job: Job, input: &[u8]) -> Result<Vec<u8>> {
        let mut child = Command::new(&self.program)
            .arg0("hibernal")
            .args([Self::COMMAND, Json::of(&(job, self.limits)).as_str()])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(Error::unavailable("start the compiler"))?;
        let mut stdin = child.stdin.take().expect("it is piped");
        // If it stops reading, how it ended says why.
        let feed = async move { _ = stdin.write_all(input).await };
        let both = async { tokio::join!(feed, child.wait_with_output()).1 };
        let patience = Duration::from_secs(self.limits.cpu_seconds())
            .saturating_mul(PATIENCE)
            .max(Duration::from_secs(60));
        let ended = tokio::time::timeout(patience, both)
            .await
            .map_err(|_| self.limits.out_of_time())?;
        self.limits
            .outcome(ended.map_err(Error::unavailable("run the compiler"))?)
    }
}

impl CompileLimits {
    fn cpu_seconds(self) -> u64 {
        self.cpu.as_secs_f64().ceil().max(1.0) as u64
    }

    fn out_of_time(self) -> Error {
        Code::CompileLimit.error(format!(
            "the component takes more than {} s of CPU time to compile; --max-compile-time raises that",
            self.cpu_seconds()
        ))
    }

    fn out_of_memory(self) -> Error {
        Code::CompileLimit.error(format!(
            "the component needs more than {} MiB of memory to compile; --max-compile-memory raises that",
            self.memory_bytes >> 20
        ))
    }

    fn outcome(
        self,
        Output {
            status,
            stdout,
            stderr,
        }: Output,
    ) -> Result<Vec<u8>> {
        let said = String::from_utf8_lossy(&stderr);
        Err(
            match (
                status.code(),
                status.signal().and_then(Signal::from_named_raw),
            ) {
                (Some(0), _) => return Ok(stdout),
                (Some(REFUSED), _) => serde_json::from_slice(&stdout)
                    .map_err(Error::unavailable("read the compiler's answer"))?,
                (_, Some(Signal::XCPU)) => self.out_of_time(),
                _ if said.contains("memory allocation") || said.contains("out of memory") => {
                    self.out_of_memory()
                }
                // A panic, or a stack that overflowed.
                (Some(101), _) | (_, Some(Signal::ABORT | Signal::SEGV)) => {
                    plugin::cannot_compile(format!("{:.500}", said.trim()))
                }
                _ => Error::unavailable("compile")(format!("{status}: {said:.500}")),
            },
        )
    }
}

/// A few at a time, and one for each tenant, so that no tenant's uploads keep out another's.
pub(crate) struct Compilers {
    /// Without one the work is done in this process, with no limits.
    compiler: Option<Compiler>,
    slots: Semaphore,
    turns: Mutex<HashMap<TenantId, Arc<tokio::sync::Mutex<()>>>>,
}

impl Compilers {
    pub fn new(compiler: Option<Compiler>) -> Self {
        Self {
            compiler,
            slots: Semaphore::new(CHILDREN),
            turns: Mutex::default(),
        }
    }

    pub async fn run(&self, tenant: TenantId, job: Job, input: Arc<[u8]>) -> Result<Vec<u8>> {
        let turn = self
            .turns
            .lock()
            .expect("no panic holds this lock")
            .entry(tenant)
            .or_default()
            .clone();
        let (_turn, _slot) = (turn.lock().await, self.slots.acquire().await);
        match &self.compiler {
            Some(compiler) => compiler.run(job, &input).await,
            None => plugin::blocking(move || job.run(&input)).await,
        }
    }
}
