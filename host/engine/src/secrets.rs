//! Keeps secrets' values out of a guest's memory, and out of what people read.
//!
//! Masking finds a value as it is, or escaped for JSON. It guards against a slip, not against
//! a step that was granted a secret and means to give it away.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::keys::Keys;
use crate::{Json, Name, RunKey};

/// A shorter value would be found in all sorts of text.
const SHORTEST_MASKED: usize = 6;
const REFERENCE_START: &str = "hibernal-secret.";

/// Text that stands for a secret in this run's headers. It is signed, so that data which a run copies
/// into a header cannot be one.
pub fn reference(keys: &Keys, run: &RunKey, name: &Name) -> String {
    let signature = keys.token(
        run.tenant,
        &format!("reference {:?}", (&run.id.as_str(), name.as_str())),
    );
    format!(
        "{REFERENCE_START}{}.{signature}",
        hex::encode(name.as_str())
    )
}

/// The secret of the first reference in a header's value, and where that reference lies.
pub fn find_reference(
    keys: &Keys,
    run: &RunKey,
    value: &[u8],
) -> Option<(Name, std::ops::Range<usize>)> {
    memchr::memmem::find_iter(value, REFERENCE_START).find_map(|start| {
        let name = value[start + REFERENCE_START.len()..]
            .split(|&byte| byte == b'.')
            .next()?;
        let name: Name = str::from_utf8(&hex::decode(name).ok()?)
            .ok()?
            .parse()
            .ok()?;
        let whole = reference(keys, run, &name);
        value[start..]
            .starts_with(whole.as_bytes())
            .then(|| (name, start..start + whole.len()))
    })
}

/// The values that a run has read, or that a request has carried.
#[derive(Default, Serialize, Deserialize)]
pub struct Mask(BTreeSet<String>);

impl Mask {
    pub fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST_MASKED {
            let quoted = Json::of(&secret);
            let escaped = &quoted.as_str()[1..quoted.as_str().len() - 1];
            self.0.extend([secret, escaped].map(str::to_owned));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each byte becomes a `*`, so that lengths stay true.
    pub fn bytes(&self, bytes: &mut [u8]) {
        // All are found first, since one value may lie within another.
        let found = |secret: &String| {
            let starts = memchr::memmem::find_iter(bytes, secret);
            Vec::from_iter(starts.map(|start| start..start + secret.len()))
        };
        for range in Vec::from_iter(self.0.iter().flat_map(found)) {
            bytes[range].fill(b'*');
        }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_empty() {
            return text.into();
        }
        let mut bytes = text.as_bytes().to_vec();
        self.bytes(&mut bytes);
        String::from_utf8(bytes)
            .expect("whole characters were replaced")
            .into()
    }

    /// If a value lay outside any string, the result is the masked text as one string.
    pub fn json(&self, json: &mut Json) {
        if let Cow::Owned(masked) = self.text(json.as_str()) {
            *json = Json::stored(masked.clone()).unwrap_or_else(|_| Json::of(&masked));
        }
    }
}
