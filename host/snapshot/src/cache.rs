//! Compiled code on disk. Beside each file is its signature, which binds it to the module it was made of.

use std::fs::File;
use std::hash::{Hash as _, Hasher as _};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use blake3::{Hash, Hasher};
use wasmtime::{Engine, Module};

pub(crate) struct Cache {
    folder: PathBuf,
    key: [u8; 32],
    /// Changes with wasmtime, its settings and the processor.
    compiler: u64,
}

impl Cache {
    pub fn new(folder: PathBuf, key: [u8; 32], engine: &Engine) -> Self {
        let mut compiler = xxhash_rust::xxh3::Xxh3::new();
        engine.precompile_compatibility_hash().hash(&mut compiler);
        Self {
            folder,
            key,
            compiler: compiler.finish(),
        }
    }

    /// The code's, and its signature's. Hosts with different keys can share a folder.
    fn paths(&self, digest: Hash) -> (PathBuf, PathBuf) {
        let code = self.folder.join(format!("{digest}-{:016x}", self.compiler));
        let signature = code.with_extension(&blake3::hash(&self.key).to_hex()[..8]);
        (code, signature)
    }

    fn signer(&self, digest: Hash) -> Hasher {
        let mut signer = Hasher::new_keyed(&self.key);
        signer.update(digest.as_bytes());
        signer
    }

    pub fn has(&self, digest: Hash) -> bool {
        let (code, signature) = self.paths(digest);
        code.exists() && signature.exists()
    }

    /// None if it is missing, altered or someone else's.
    pub fn open(&self, engine: &Engine, digest: Hash) -> Option<Module> {
        let (code, signature) = self.paths(digest);
        let (signature, code) = (std::fs::read(signature).ok()?, File::open(code).ok()?);
        if self.signer(digest).update_reader(&code).ok()?.finalize() != signature[..] {
            return None;
        }
        // SAFETY: only `write` signs, and this is the very file that was checked.
        unsafe { Module::deserialize_open_file(engine, code) }.ok()
    }

    pub fn write(&self, digest: Hash, compiled: &[u8]) -> Result<File> {
        let (code, signature) = self.paths(digest);
        let write = |path: &Path, bytes: &[u8]| -> std::io::Result<File> {
            std::fs::create_dir_all(&self.folder)?;
            // What a crash leaves half written fails its signature, so nothing need be synced.
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(bytes)?;
            Ok(file.persist(path)?)
        };
        write(
            &signature,
            self.signer(digest).update(compiled).finalize().as_bytes(),
        )
        .and_then(|_| write(&code, compiled))
        .with_context(|| format!("cannot write compiled code to {}", code.display()))
    }
}
