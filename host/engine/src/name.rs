//! Short texts that identify things. Both kinds are safe to print and to store.

use std::borrow::Cow;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use crate::{Code, Error, limits};

/// A run's id, or the name of a workflow, signal, event, link, group, variable or secret:
/// letters, digits, inner spaces and `- _ . : @ + # / = '`. Its limit counts bytes of UTF-8.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
// Exact for ASCII. Few of the tools that read patterns know Unicode's classes of letters.
#[schema(
    value_type = String, min_length = 1, max_length = 128, example = "order-42",
    pattern = r"^(?!\.\.?$| |.* $)[^\x00-\x1f!\x22$%&()*,;<>?\x5b-\x5e`\x7b-\x9f]+$",
)]
pub struct Name(Arc<str>);

/// A business key, a message's id, or a label's value: any one line of text.
/// Its limit counts bytes of UTF-8.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[schema(value_type = String, min_length = 1, max_length = 512, pattern = r"^[^\x00-\x1f\x7f-\x9f]+$", example = "42")]
pub struct Label(Arc<str>);

const RANDOM_LETTERS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const RANDOM_LENGTH: usize = 16;

impl Name {
    /// Eighty random bits, in letters that are hard to mistake for each other.
    pub fn random() -> Self {
        let letter = |byte: u8| char::from(RANDOM_LETTERS[usize::from(byte % 32)]);
        Self(String::from_iter(rand::random::<[u8; RANDOM_LENGTH]>().map(letter)).into())
    }

    pub fn looks_random(&self) -> bool {
        self.0.len() == RANDOM_LENGTH && self.could_start_random()
    }

    pub fn could_start_random(&self) -> bool {
        self.0
            .bytes()
            .all(|letter| RANDOM_LETTERS.contains(&letter))
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        limits::check_bytes(name.len(), limits::NAME_BYTES, "a name")?;
        // So that an accent names the same thing however it was typed.
        let name: &str = &match name.is_ascii() {
            true => Cow::Borrowed(name),
            false => name.nfc().collect(),
        };
        let fits = |letter: char| letter.is_alphanumeric() || " -_.:@+#/='".contains(letter);
        // A URL's path cannot carry a name that is only dots.
        if matches!(name, "" | "." | "..") || name.trim() != name || !name.chars().all(fits) {
            return Err(Code::InvalidInput.error(format!(
                "{name:?} is not a name: use letters, digits, inner spaces and any of - _ . : @ + # / = '"
            )));
        }
        Ok(Self(name.into()))
    }
}

impl FromStr for Label {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        limits::check_bytes(text.len(), limits::LABEL_BYTES, "a key, an id or a label")?;
        if text.is_empty() || text.chars().any(char::is_control) {
            return Err(
                Code::InvalidInput.error(format!("{text:?} is empty, or is not one line of text"))
            );
        }
        Ok(Self(text.into()))
    }
}

macro_rules! text {
    ($($ty:ident)*) => {$(
        impl $ty {
            /// For one that was checked before it was stored, or that the engine made.
            pub(crate) fn unchecked(text: String) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl<'de> Deserialize<'de> for $ty {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                // A snapshot holds the engine's own names too, and must open whatever the rules have become.
                let is_stored = !from.is_human_readable();
                match String::deserialize(from)? {
                    text if is_stored => Ok(Self::unchecked(text)),
                    text => text.parse().map_err(serde::de::Error::custom),
                }
            }
        }

        impl std::fmt::Display for $ty {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad(&self.0)
            }
        }
    )*};
}

text!(Name Label);
