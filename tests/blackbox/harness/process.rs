use std::fs;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, prlimit};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::wait_until;

/// A child process, which is killed if it is dropped.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

impl Process {
    pub(super) fn spawn(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let child = command
            .stdin(Stdio::null())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap())
            .spawn()
            .unwrap();
        Self {
            child,
            stdout,
            stderr,
        }
    }

    /// Waits until its stderr holds this.
    #[track_caller]
    pub fn says(mut self, part: &str) -> Self {
        wait_until(&format!("it says {part:?}"), || {
            let has_ended = self.child.try_wait().unwrap().is_some();
            let stderr = read(&self.stderr);
            let said = stderr.contains(part);
            assert!(said || !has_ended, "it ended without {part:?}:\n{stderr}");
            said
        });
        self
    }

    /// Waits until it has committed a park that starts with this, such as `signal go`.
    #[track_caller]
    pub fn parked(self, waiting_for: &str) -> Self {
        self.says(&format!("parked: {waiting_for}"))
    }

    pub fn resident_bytes(&self) -> u64 {
        self.statistic(24) * 4096
    }

    pub fn peak_resident_bytes(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let kib = status
            .split_whitespace()
            .skip_while(|&word| word != "VmHWM:")
            .nth(1);
        kib.unwrap().parse::<usize>().unwrap() << 10
    }

    /// No file that it writes can grow past this.
    pub fn limit_files(&self, bytes: Option<usize>) {
        let limit = Rlimit {
            current: bytes.map(|bytes| bytes as u64),
            ..getrlimit(Resource::Fsize)
        };
        prlimit(Some(Pid::from_child(&self.child)), Resource::Fsize, limit).unwrap();
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    /// Waits until it has computed for far longer than being idle or waking a run takes.
    pub fn busy(self) -> Self {
        let enough = self.cpu_time() + Duration::from_millis(300);
        wait_until("it computes", || self.cpu_time() > enough);
        self
    }

    pub fn cpu_time(&self) -> Duration {
        Duration::from_millis(10 * (self.statistic(14) + self.statistic(15)))
    }

    /// By its number in proc_pid_stat(5).
    fn statistic(&self, number: usize) -> u64 {
        let line = fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap();
        line.split(' ').nth(number - 1).unwrap().parse().unwrap()
    }

    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// `kill -9`.
    #[track_caller]
    pub fn kill(mut self) -> Finished {
        self.child.kill().unwrap();
        let finished = self.finish();
        assert_eq!(finished.status.code(), None, "it had ended: {finished:?}");
        finished
    }

    #[track_caller]
    pub fn succeeds(self) -> Finished {
        self.exits_with(0)
    }

    #[track_caller]
    pub fn fails(self) -> Finished {
        self.exits_with(1)
    }

    #[track_caller]
    fn exits_with(self, code: i32) -> Finished {
        let finished = self.finish();
        let Finished { status, stderr, .. } = &finished;
        assert_eq!(status.code(), Some(code), "{status}:\n{stderr}");
        finished
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        wait_until("it ends", || self.child.try_wait().unwrap().is_some());
        Finished {
            status: self.child.wait().unwrap(),
            stdout: read(&self.stdout),
            stderr: read(&self.stderr),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Finished {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }
}
