//! A real SMTP server, aiosmtpd, that delivers to a folder.

use std::fs;
use std::net::TcpStream;
use std::process::Command;
use std::sync::Once;

use tempfile::TempDir;

use super::process::Process;
use super::server::own_address;
use super::{guests, wait_until};

pub struct Smtp {
    address: String,
    folder: TempDir,
    process: Option<Process>,
}

impl Smtp {
    pub fn stopped() -> Self {
        Self {
            address: own_address(),
            folder: TempDir::new().unwrap(),
            process: None,
        }
    }

    pub fn running() -> Self {
        let mut smtp = Self::stopped();
        smtp.start();
        smtp
    }

    pub fn start(&mut self) {
        static INSTALL: Once = Once::new();
        let python = guests::kept("smtp/bin/python");
        INSTALL.call_once(|| {
            Process::spawn(
                Command::new("python3")
                    .args(["-m", "venv"])
                    .arg(guests::kept("smtp")),
            )
            .succeeds();
            Process::spawn(Command::new(&python).args([
                "-m",
                "pip",
                "install",
                "--quiet",
                "aiosmtpd==1.4.6",
            ]))
            .succeeds();
        });
        let mut command = Command::new(python);
        command.args([
            "-m",
            "aiosmtpd",
            "--nosetuid",
            "--listen",
            &self.address,
            "--class",
            "aiosmtpd.handlers.Mailbox",
        ]);
        self.process = Some(Process::spawn(command.arg(self.folder.path().join("mail"))));
        wait_until("the mail server listens", || {
            TcpStream::connect(&self.address).is_ok()
        });
    }

    /// For `hibernal serve`.
    pub fn args(&self) -> [String; 4] {
        [
            "--smtp",
            &format!("smtp://{}", self.address),
            "--mail-from",
            "host@example.com",
        ]
        .map(String::from)
    }

    /// Waits until there are this many, and gives them with their long lines joined.
    pub fn received(&self, count: usize) -> Vec<String> {
        let files = || {
            fs::read_dir(self.folder.path().join("mail/new"))
                .into_iter()
                .flatten()
                .flatten()
        };
        wait_until("mail arrives", || files().count() >= count);
        files()
            .map(|file| {
                fs::read_to_string(file.path())
                    .unwrap()
                    .replace("\r\n", "\n")
                    .replace("=\n", "")
            })
            .collect()
    }
}
