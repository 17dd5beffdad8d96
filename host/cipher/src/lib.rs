//! XChaCha20-Poly1305 with no type parameters.
//!
//! Generic code is compiled as part of the crate that uses it. This crate is optimised in
//! every profile, where the engine's own copy took nearly half the time of a test.

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};

pub struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub fn new(key: [u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(&key.into()))
    }

    /// `aad` is authenticated, and not part of the output.
    #[inline(never)]
    pub fn encrypt(&self, nonce: [u8; 24], aad: &[u8], msg: &[u8]) -> Vec<u8> {
        (self.0.encrypt(&XNonce::from(nonce), Payload { msg, aad }))
            .expect("far below the cipher's limit")
    }

    #[inline(never)]
    pub fn decrypt(&self, nonce: [u8; 24], aad: &[u8], msg: &[u8]) -> Option<Vec<u8>> {
        (self.0.decrypt(&XNonce::from(nonce), Payload { msg, aad })).ok()
    }
}
