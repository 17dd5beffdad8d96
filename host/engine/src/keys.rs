//! Encrypts and authenticates what runs store: snapshots, their pieces, messages, requests, links and secrets.
//!
//! A sealed value is the key's id (4 bytes), a random nonce (24), then XChaCha20-Poly1305's
//! output. What it is and whose it is are authenticated with it, so it opens nowhere else.

use hibernal_cipher::Cipher;
use secrecy::{ExposeSecret, SecretBox};
use serde::Serialize;

use crate::{Code, Result, RunKey, TenantId};

pub type Key = SecretBox<[u8; 32]>;

/// A stored format: add to the end only.
#[derive(Debug, Clone, Copy, Serialize)]
pub enum Sealed<'a> {
    Snapshot,
    Piece(u64),
    Message {
        topic: &'a str,
    },
    Request {
        topic: &'a str,
    },
    Link {
        topic: &'a str,
    },
    /// Its owner is its tenant and its name.
    Secret,
}

pub struct Keys {
    id: [u8; 4],
    cipher: Cipher,
    fingerprint: String,
    for_tokens: Key,
}

impl Keys {
    pub fn new(key: &Key) -> Self {
        let derive = |purpose| blake3::derive_key(purpose, key.expose_secret());
        let fingerprint = derive("hibernal 2027-01 key fingerprint");
        Self {
            id: *fingerprint.first_chunk().expect("it is longer"),
            cipher: Cipher::new(derive("hibernal 2027-01 sealing")),
            fingerprint: hex::encode(fingerprint),
            for_tokens: Key::new(Box::new(derive("hibernal 2027-01 webhook tokens"))),
        }
    }

    /// Stored in the database, to tell a wrong key at once.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// An unguessable token that is the same whenever it is asked for.
    pub fn token(&self, tenant: TenantId, purpose: &str) -> String {
        let hash = blake3::keyed_hash(
            self.for_tokens.expose_secret(),
            format!("{} {purpose}", tenant.0).as_bytes(),
        );
        crate::link::token(tenant, hash.as_bytes().first_chunk().expect("it is longer"))
    }

    pub fn seal(&self, run: &RunKey, what: Sealed<'_>, plain: &[u8]) -> Vec<u8> {
        let nonce: [u8; 24] = rand::random();
        let sealed = self.cipher.encrypt(nonce, &binding(run, what), plain);
        [&self.id[..], &nonce, &sealed].concat()
    }

    pub fn open(&self, run: &RunKey, what: Sealed<'_>, sealed: &[u8]) -> Result<Vec<u8>> {
        let open = || {
            let (nonce, msg) = sealed.strip_prefix(&self.id)?.split_first_chunk::<24>()?;
            self.cipher.decrypt(*nonce, &binding(run, what), msg)
        };
        open().ok_or_else(|| {
            let what = match what {
                Sealed::Snapshot | Sealed::Piece(_) => "snapshot",
                Sealed::Message { .. } => "message",
                Sealed::Request { .. } => "request",
                Sealed::Link { .. } => "link",
                Sealed::Secret => "secret",
            };
            Code::DamagedData.error(format!("a stored {what} was altered, or is another run's"))
        })
    }
}

fn binding(run: &RunKey, what: Sealed<'_>) -> Vec<u8> {
    postcard::to_stdvec(&(run.tenant.0, run.id.as_str(), what)).expect("plain data")
}
