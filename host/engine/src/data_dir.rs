//! The data folder: the SQLite file, the key, compiled code, and who is advancing which runs.
//!
//! A node holds a lock on a named pipe for its scope, and reads it. The kernel frees the
//! lock however the node ends, and other processes write to the pipe to wake it.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::io::Errno;
use secrecy::ExposeSecret;
use tokio::net::unix::pipe;

use crate::keys::Key;
use crate::{Code, Error, Result, RunKey, Scope};

pub struct DataDir(PathBuf);

/// The right to advance a scope's runs, until it is dropped.
pub struct Claim {
    pub doorbell: pipe::Receiver,
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    pub fn open(path: &Path) -> Result<Self> {
        let make = || {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(path.join("nodes"))?;
            path.canonicalize()
        };
        make().map(Self).map_err(Error::unavailable(format!(
            "use {} as the data folder",
            path.display()
        )))
    }

    pub fn sqlite_file(&self) -> PathBuf {
        self.0.join("hibernal.db")
    }

    pub fn compiled_code(&self) -> PathBuf {
        self.0.join("compiled")
    }

    pub fn key_file(&self) -> PathBuf {
        self.0.join("key")
    }

    /// Held while the database and the key are made, in case two processes start together.
    pub async fn lock_for_setup(&self) -> Result<File> {
        let folder = self.0.clone();
        let lock = move || File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        let lock = tokio::task::spawn_blocking(lock)
            .await
            .expect("locking does not panic");
        lock.map_err(Error::unavailable("lock the data folder"))
    }

    pub fn read_key(&self) -> Result<Option<Key>> {
        let path = self.key_file();
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.map_err(Error::unavailable(format!("read {}", path.display())))?,
        };
        let key = hex::FromHex::from_hex(text.trim_start_matches('\u{feff}').trim());
        let key = key.map_err(|_| {
            Code::WrongKey.error(format!("{} is not 64 hexadecimal digits", path.display()))
        })?;
        Ok(Some(Key::new(Box::new(key))))
    }

    /// Durable before it returns, since nothing sealed with a lost key opens again.
    pub fn make_key(&self) -> Result<Key> {
        let key = Key::new(Box::new(rand::random()));
        let write = || -> std::io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            writeln!(file, "{}", hex::encode(key.expose_secret()))?;
            file.as_file().sync_all()?;
            file.persist_noclobber(self.key_file())?;
            File::open(&self.0)?.sync_all()
        };
        write().map_err(Error::unavailable("write the key"))?;
        Ok(key)
    }

    /// Any number of runs can each have a node, or one node can have them all.
    pub fn claim(&self, scope: &Scope) -> Result<Claim> {
        let path = self.doorbell(scope);
        let claim = || -> Result<Claim, TryLockError> {
            let lock = File::open(self.0.join("nodes")).map_err(TryLockError::Error)?;
            match scope {
                Scope::All => lock.try_lock()?,
                Scope::Run(_) => lock.try_lock_shared()?,
            }
            let pipe = open_pipe(&path).map_err(TryLockError::Error)?;
            pipe.try_lock()?;
            Ok(Claim {
                doorbell: pipe::Receiver::from_file(pipe).map_err(TryLockError::Error)?,
                path: path.clone(),
                _lock: lock,
            })
        };
        claim().map_err(|error| match (error, scope) {
            (TryLockError::Error(cause), _) => Error::unavailable("lock the data folder")(cause),
            (_, Scope::Run(run)) => {
                Code::Conflict.error(format!("another process is advancing run {}", run.id))
            }
            (_, Scope::All) => {
                Code::Conflict.error("another process is advancing this folder's runs")
            }
        })
    }

    /// A hint only: a node that misses it finds the work at its next sweep.
    pub fn ring(&self, run: &RunKey) {
        for scope in [Scope::Run(run.clone()), Scope::All] {
            let pipe = pipe::OpenOptions::new().open_sender(self.doorbell(&scope));
            _ = pipe
                .and_then(pipe::Sender::into_nonblocking_fd)
                .and_then(|pipe| File::from(pipe).write(&[0]));
        }
    }

    fn doorbell(&self, scope: &Scope) -> PathBuf {
        self.0.join("nodes").join(match scope {
            Scope::All => "all".to_owned(),
            Scope::Run(run) => format!(
                "{}-{:.32}",
                run.tenant.0,
                blake3::hash(run.id.as_str().as_bytes()).to_hex()
            ),
        })
    }
}

/// Open for writing too, or it would read as ended whenever no other process had it open.
fn open_pipe(path: &Path) -> std::io::Result<File> {
    match mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR) {
        Ok(()) | Err(Errno::EXIST) => OpenOptions::new().read(true).write(true).open(path),
        Err(errno) => Err(errno.into()),
    }
}

impl Claim {
    /// Only for a run that is over. Before that, a process that had opened the
    /// old pipe and one that made a new one could both get a lock.
    pub fn remove(&self) {
        _ = std::fs::remove_file(&self.path);
    }
}
