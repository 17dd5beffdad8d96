//! Encrypts and authenticates what runs store: snapshots, their pieces, messages, replies, requests, links and secrets.
//!
//! A sealed value is the key's id (6 bytes), a random nonce (24), then XChaCha20-Poly1305's
//! output. What it is and whose it is are authenticated with it, so it opens nowhere else.
//!
//! The database names its present key, and holds the earlier ones sealed with that. So the present key
//! alone opens everything, even what a slow node sealed with the last one after a rotation.

use std::sync::{Arc, RwLock};

use secrecy::{ExposeSecret, SecretBox};
use serde::Serialize;

use crate::{Code, DataDir, Result, RunKey, TenantId};

pub type Key = SecretBox<[u8; 32]>;
/// Four bytes of the key's fingerprint, and two that check them, to tell damage from a key that is not here.
pub type KeyId = [u8; 6];
/// The id and the nonce, which no two sealed values share.
pub const HEAD_BYTES: usize = size_of::<KeyId>() + 24;

const EARLIER_KEYS: &[u8] = b"earlier keys";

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
    /// Its owner is its tenant and its question.
    Reply,
}

struct Cipher {
    key: Key,
    id: KeyId,
    fingerprint: String,
    aead: hibernal_cipher::Cipher,
}

fn checked_id(start: &[u8]) -> KeyId {
    let id = [&start[..4], &blake3::hash(&start[..4]).as_bytes()[..2]].concat();
    id.try_into().expect("it has six bytes")
}

impl Cipher {
    fn new(key: &[u8; 32]) -> Self {
        let fingerprint = blake3::derive_key("hibernal 2027-01 key fingerprint", key);
        Self {
            key: Key::new(Box::new(*key)),
            id: checked_id(&fingerprint),
            fingerprint: hex::encode(fingerprint),
            aead: hibernal_cipher::Cipher::new(blake3::derive_key("hibernal 2027-01 sealing", key)),
        }
    }

    fn seal(&self, aad: &[u8], plain: &[u8]) -> Vec<u8> {
        let nonce: [u8; 24] = rand::random();
        [&self.id[..], &nonce, &self.aead.encrypt(nonce, aad, plain)].concat()
    }

    fn open(&self, aad: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = sealed.strip_prefix(&self.id)?.split_first_chunk::<24>()?;
        self.aead.decrypt(*nonce, aad, sealed)
    }
}

/// Every key that a database has had, oldest first.
pub struct Ring(Vec<Cipher>);

impl Ring {
    pub fn of(key: &Key) -> Self {
        Self(vec![Cipher::new(key.expose_secret())])
    }

    /// None unless one of `keys` is the present key of what [`Self::stored`] gave.
    pub fn unlock(stored: &str, keys: &[Key]) -> Option<Self> {
        let (fingerprint, earlier) = stored.split_once(' ')?;
        let present = ciphers(keys).find(|cipher| cipher.fingerprint == fingerprint)?;
        let earlier = present.open(EARLIER_KEYS, &hex::decode(earlier).ok()?)?;
        Some(Self(
            earlier
                .as_chunks()
                .0
                .iter()
                .map(Cipher::new)
                .chain([present])
                .collect(),
        ))
    }

    pub fn stored(&self) -> String {
        let (present, earlier) = self.0.split_last().expect("there is one");
        let earlier = Vec::from_iter(
            earlier
                .iter()
                .flat_map(|cipher| *cipher.key.expose_secret()),
        );
        format!(
            "{} {}",
            present.fingerprint,
            hex::encode(present.seal(EARLIER_KEYS, &earlier))
        )
    }

    /// With the last of `keys` that it has never had as its present key, if there is one.
    pub fn rotated(mut self, keys: &[Key]) -> Option<Self> {
        let new = ciphers(keys).rfind(|new| self.0.iter().all(|known| known.id != new.id))?;
        self.0.push(new);
        Some(self)
    }

    pub fn is_named_by(&self, stored: &str) -> bool {
        stored.starts_with(&self.present().fingerprint)
    }

    pub fn present_id(&self) -> KeyId {
        self.present().id
    }

    fn present(&self) -> &Cipher {
        self.0.last().expect("there is one")
    }
}

fn ciphers(keys: &[Key]) -> impl DoubleEndedIterator<Item = Cipher> {
    keys.iter().map(|key| Cipher::new(key.expose_secret()))
}

pub struct Keys {
    ring: RwLock<Arc<Ring>>,
    /// Where a key that another process has just rotated to is looked for.
    data: Option<DataDir>,
    /// From the first key, so that URLs outlast a rotation.
    for_tokens: Key,
}

impl Keys {
    #[cfg(test)]
    pub fn new(key: &Key) -> Self {
        Self::of(Ring::of(key), None)
    }

    pub fn of(ring: Ring, data: Option<DataDir>) -> Self {
        let for_tokens = blake3::derive_key(
            "hibernal 2027-01 webhook tokens",
            ring.0[0].key.expose_secret(),
        );
        Self {
            ring: RwLock::new(Arc::new(ring)),
            data,
            for_tokens: Key::new(Box::new(for_tokens)),
        }
    }

    pub fn ring(&self) -> Arc<Ring> {
        self.ring.read().expect("no panic holds this lock").clone()
    }

    pub fn set_ring(&self, ring: Ring) {
        *self.ring.write().expect("no panic holds this lock") = Arc::new(ring);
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
        self.ring().present().seal(&binding(run, what), plain)
    }

    pub fn open(&self, run: &RunKey, what: Sealed<'_>, sealed: &[u8]) -> Result<Vec<u8>> {
        let (ring, binding) = (self.ring(), binding(run, what));
        let id = sealed.first_chunk().unwrap_or(&[0; 6]);
        let opened = match ring.0.iter().find(|cipher| cipher.id == *id) {
            Some(cipher) => cipher.open(&binding, sealed),
            None if *id == checked_id(id) => self.newer(id)?.open(&binding, sealed),
            None => None,
        };
        opened.ok_or_else(|| {
            let what = match what {
                Sealed::Snapshot | Sealed::Piece(_) => "snapshot",
                Sealed::Message { .. } => "message",
                Sealed::Request { .. } => "request",
                Sealed::Link { .. } => "link",
                Sealed::Secret => "secret",
                Sealed::Reply => "reply",
            };
            Code::DamagedData.error(format!("a stored {what} was altered, or is another run's"))
        })
    }

    /// A missing key is this node's fault, so no run fails for it.
    fn newer(&self, id: &KeyId) -> Result<Cipher> {
        let keys = self
            .data
            .as_ref()
            .and_then(|data| data.read_keys().ok())
            .unwrap_or_default();
        let found = ciphers(&keys).find(|cipher| cipher.id == *id);
        found.ok_or_else(|| Code::Unavailable.error(MISSING_KEY))
    }
}

pub const MISSING_KEY: &str =
    "the key was rotated, and this node's key file lacks the new one; copy the file here";

fn binding(run: &RunKey, what: Sealed<'_>) -> Vec<u8> {
    let binding = (run.tenant.0, run.id.as_str(), what);
    postcard::to_extend(&binding, Vec::with_capacity(64)).expect("plain data")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: u8) -> Key {
        Key::new(Box::new([number; 32]))
    }

    #[test]
    fn a_value_opens_only_unaltered_and_in_its_own_place() {
        let (keys, id) = (Keys::new(&key(1)), || "run".parse().unwrap());
        let run = TenantId(1).run(id());
        let sealed = keys.seal(&run, Sealed::Piece(1), b"plain");
        assert_eq!(
            keys.open(&run, Sealed::Piece(1), &sealed).unwrap(),
            b"plain"
        );
        let refusal =
            |run: &RunKey, what, sealed: &[u8]| keys.open(run, what, sealed).unwrap_err().code;
        for bit in 0..sealed.len() * 8 {
            let mut altered = sealed.clone();
            altered[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(refusal(&run, Sealed::Piece(1), &altered), Code::DamagedData);
            assert_eq!(
                refusal(&run, Sealed::Piece(1), &sealed[..bit / 8]),
                Code::DamagedData
            );
        }
        assert_eq!(refusal(&run, Sealed::Piece(2), &sealed), Code::DamagedData);
        assert_eq!(
            refusal(&TenantId(2).run(id()), Sealed::Piece(1), &sealed),
            Code::DamagedData
        );
    }

    #[test]
    fn the_newest_key_opens_what_every_earlier_one_sealed_and_not_the_reverse() {
        let (old, run) = (Keys::new(&key(1)), TenantId(1).run("run".parse().unwrap()));
        let ring = Ring::of(&key(1)).rotated(&[key(1), key(2)]).unwrap();
        let stored = ring.rotated(&[key(3), key(1)]).unwrap().stored();
        assert!(Ring::unlock(&stored, &[key(1), key(2)]).is_none());
        let new = Keys::of(Ring::unlock(&stored, &[key(3)]).unwrap(), None);
        let passed = |from: &Keys, to: &Keys| {
            to.open(
                &run,
                Sealed::Secret,
                &from.seal(&run, Sealed::Secret, b"plain"),
            )
        };
        assert_eq!(passed(&old, &new).unwrap(), b"plain");
        assert_eq!(passed(&new, &old).unwrap_err().code, Code::Unavailable);
        assert_eq!(new.token(run.tenant, "hook"), old.token(run.tenant, "hook"));
    }
}
