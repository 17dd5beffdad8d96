//! A PostgreSQL server of a test's own, to restart or to configure.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::process::Process;
use super::server::own_address;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

pub struct OwnPostgres {
    folder: TempDir,
    pub url: String,
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

impl OwnPostgres {
    pub fn start() -> Self {
        Self::with_wal_files_of(16)
    }

    pub fn with_wal_files_of(mib: usize) -> Self {
        let (folder, address, password) = (
            TempDir::new().unwrap(),
            own_address(),
            hibernal_engine::Name::random(),
        );
        let server = Self {
            folder,
            url: format!("postgres://hibernal:{password}@{address}/postgres"),
        };
        server.give(&server.path(""));
        server.write("password", password.as_str());
        server.run(
            "initdb",
            &format!("-D data -U hibernal -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync --wal-segsize={mib}"),
        );
        let (host, port) = address.split_once(':').unwrap();
        server.configure(&format!(
            "listen_addresses = '{host}'\nport = {port}\nunix_socket_directories = ''"
        ));
        server.run("pg_ctl", "start -D data -l log");
        server
    }

    /// Takes only TLS from now on. Gives the authority that signed its certificate, which is for its address.
    pub fn require_tls(&self) -> PathBuf {
        let host = url::Url::parse(&self.url)
            .unwrap()
            .host_str()
            .unwrap()
            .to_owned();
        let authority = self.make_authority("authority");
        self.certificate(&format!(
            "-subj /CN=server -keyout data/server.key -out data/server.crt -CA authority.crt -CAkey authority.key \
             -addext subjectAltName=IP:{host} -addext basicConstraints=CA:FALSE"
        ));
        self.configure("ssl = on");
        self.write(
            "data/pg_hba.conf",
            "hostssl all all 127.0.0.0/8 scram-sha-256",
        );
        self.restart("fast");
        authority
    }

    pub fn make_authority(&self, name: &str) -> PathBuf {
        self.certificate(&format!(
            "-subj /CN={name} -keyout {name}.key -out {name}.crt"
        ));
        self.path(&format!("{name}.crt"))
    }

    fn certificate(&self, args: &str) {
        let args =
            format!("req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 {args}");
        self.spawn(Path::new("openssl"), &args).succeeds();
    }

    /// `immediate` is a crash, from which it recovers.
    pub fn restart(&self, mode: &str) {
        self.run("pg_ctl", &format!("restart -D data -l log -m {mode}"));
    }

    /// Until the next restart, no file of its can grow past this.
    pub fn limit_files(&self, bytes: usize) {
        let pg_ctl = programs().join("pg_ctl");
        let args = format!(
            "--fsize={bytes} {} restart -D data -l log",
            pg_ctl.display()
        );
        self.spawn(Path::new("prlimit"), &args).succeeds();
    }

    fn configure(&self, lines: &str) {
        let name = "data/postgresql.auto.conf";
        self.write(
            name,
            &(fs::read_to_string(self.path(name)).unwrap() + lines + "\n"),
        );
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
        self.give(&self.path(name));
    }

    fn give(&self, path: &Path) {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).unwrap();
        chown(path, is_root().then_some(NOBODY), None).unwrap();
    }

    fn run(&self, program: &str, args: &str) {
        self.spawn(&programs().join(program), args).succeeds();
    }

    fn spawn(&self, program: &Path, args: &str) -> Process {
        let mut command = Command::new(program);
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        Process::spawn(
            command
                .args(args.split_whitespace())
                .current_dir(&self.folder),
        )
    }
}

fn programs() -> PathBuf {
    let folder = std::env::var_os("HIBERNAL_TEST_POSTGRES_BIN");
    folder
        .expect("HIBERNAL_TEST_POSTGRES_BIN must hold initdb; tests/run sets it")
        .into()
}

impl Drop for OwnPostgres {
    fn drop(&mut self) {
        self.spawn(&programs().join("pg_ctl"), "stop -D data -m immediate")
            .finish();
    }
}
