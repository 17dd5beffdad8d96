//! The data folder: the SQLite file, the key, compiled code, and who is advancing which runs.
//!
//! A node holds a lock on a named pipe for its scope, and reads it. The kernel frees the
//! lock however the node ends, and other processes write to the pipe to wake it.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::io::Errno;
use secrecy::ExposeSecret;
use tokio::net::unix::pipe;

use crate::keys::Key;
use crate::{Code, Error, Name, Result, Scope};

#[derive(Clone)]
pub struct DataDir(PathBuf);

/// How to reach a server.
pub struct Server {
    pub url: String,
    pub token: String,
}

/// The right to advance a scope's runs, until it is dropped.
pub(crate) struct Claim {
    pub doorbell: pipe::Receiver,
    /// The same for whoever next claims this scope in this folder, and for no copy of the folder.
    pub place: i64,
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

    /// One a line, oldest first.
    pub(crate) fn read_keys(&self) -> Result<Vec<Key>> {
        let path = self.key_file();
        let key = |line| {
            let key = hex::FromHex::from_hex(line).map(|key| Key::new(Box::new(key)));
            key.map_err(|_| {
                Code::WrongKey.error(format!(
                    "a line of {} is not 64 hexadecimal digits",
                    path.display()
                ))
            })
        };
        read_line(&path)?
            .unwrap_or_default()
            .split_whitespace()
            .map(key)
            .collect()
    }

    /// Durable before it returns, since nothing sealed with a lost key opens again.
    pub(crate) fn add_key(&self) -> Result<Key> {
        let (earlier, key) = (self.read_keys()?, Key::new(Box::new(rand::random())));
        let lines = Vec::from_iter(
            earlier
                .iter()
                .chain([&key])
                .map(|key| hex::encode(key.expose_secret())),
        );
        // Nodes may share the file through a link.
        let path = self
            .key_file()
            .canonicalize()
            .unwrap_or_else(|_| self.key_file());
        self.write_private(&path, &lines.join("\n")).map(|()| key)
    }

    /// Signs compiled code. It is made at first need, and losing it costs only a compile.
    pub(crate) fn compiled_code_key(&self) -> Result<[u8; 32]> {
        let path = self.0.join("compiled.key");
        if let Some(key) = read_line(&path)?.and_then(|text| hex::FromHex::from_hex(text).ok()) {
            return Ok(key);
        }
        let key = rand::random();
        self.write_private(&path, &hex::encode(key)).map(|()| key)
    }

    /// Whole or not at all, and for its owner alone to read.
    pub(crate) fn write_private(&self, path: &Path, line: &str) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let folder = path.parent().unwrap_or(&self.0);
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            writeln!(file, "{line}")?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            File::open(folder)?.sync_all()
        };
        write().map_err(Error::unavailable(format!("write {}", path.display())))
    }

    pub fn token_file(&self) -> PathBuf {
        self.0.join("token")
    }

    pub(crate) fn token(&self) -> Result<Option<String>> {
        Ok(read_line(&self.token_file())?.filter(|token| !token.is_empty()))
    }

    pub(crate) fn set_token(&self, token: &str) -> Result<()> {
        self.write_private(&self.token_file(), token)
    }

    /// Tells this folder from those of other nodes. It is made at first need.
    pub(crate) fn id(&self) -> Result<Name> {
        let path = self.0.join("id");
        if let Some(id) = read_line(&path)?.and_then(|id| id.parse().ok()) {
            return Ok(id);
        }
        let id = Name::random();
        self.write_private(&path, id.as_str()).map(|()| id)
    }

    /// Notes where this folder's server listens.
    pub fn announce_server(&self, url: &str) -> Result<()> {
        self.write_private(&self.0.join("url"), url)
    }

    /// Only while it is running: some other program may have taken a stopped server's port.
    pub fn server(&self) -> Result<Option<Server>> {
        if pipe::OpenOptions::new()
            .open_sender(self.doorbell(&Scope::All))
            .is_err()
        {
            return Ok(None);
        }
        let found = read_line(&self.0.join("url"))?.zip(read_line(&self.token_file())?);
        Ok(found.map(|(url, token)| Server { url, token }))
    }

    pub(crate) fn remove_compiled(&self, digest: &[u8; 32]) {
        let files = std::fs::read_dir(self.compiled_code())
            .into_iter()
            .flatten()
            .flatten();
        let prefix = hex::encode(digest);
        for file in files.filter(|file| {
            file.file_name()
                .as_encoded_bytes()
                .starts_with(prefix.as_bytes())
        }) {
            _ = std::fs::remove_file(file.path());
        }
    }

    /// Any number of runs can each have a node, or one node can have them all.
    pub(crate) fn claim(&self, scope: &Scope) -> Result<Claim> {
        let path = self.doorbell(scope);
        let claim = || -> Result<Claim, TryLockError> {
            let lock = File::open(self.0.join("nodes")).map_err(TryLockError::Error)?;
            match scope {
                Scope::All => lock.try_lock()?,
                Scope::Run(_) => lock.try_lock_shared()?,
            }
            let pipe = open_pipe(&path).map_err(TryLockError::Error)?;
            pipe.try_lock()?;
            let folder = lock.metadata().map_err(TryLockError::Error)?;
            let place = format!("{path:?} {} {:?}", folder.ino(), folder.created().ok());
            Ok(Claim {
                place: i64::from_le_bytes(
                    *blake3::hash(place.as_bytes())
                        .as_bytes()
                        .first_chunk()
                        .expect("it is longer"),
                ),
                doorbell: pipe::Receiver::from_file(pipe).map_err(TryLockError::Error)?,
                path: path.clone(),
                _lock: lock,
            })
        };
        claim().map_err(|error| match (error, scope) {
            (TryLockError::Error(cause), _) => Error::unavailable("lock the data folder")(cause),
            (_, Scope::Run(run)) => {
                Code::Conflict.error(format!(
                    "another process is advancing run {}; if it is a server, use `hibernal start`, or another --data",
                    run.id
                ))
            }
            (_, Scope::All) => {
                Code::Conflict.error("another process is advancing this folder's runs")
            }
        })
    }

    /// A hint only: a node that misses it finds the work at its next sweep.
    pub(crate) fn ring(&self) {
        for doorbell in std::fs::read_dir(self.0.join("nodes"))
            .into_iter()
            .flatten()
            .flatten()
        {
            let pipe = pipe::OpenOptions::new().open_sender(doorbell.path());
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

/// As an editor may have saved it.
fn read_line(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').trim().to_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::unavailable(format!("read {}", path.display()))(
            error,
        )),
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
