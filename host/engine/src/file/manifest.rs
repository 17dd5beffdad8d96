//! The manifest of a file, which is stored and obeyed as a plugin's is.

use serde_json::{Map, Value, json};

use super::format::MANIFEST_KEYS;
use super::mistake::Mistakes;
use super::tree::Arg;
use crate::{Code, Manifest, Result};

/// As TOML. A part in which the reader has found a mistake is not judged again.
pub fn manifest(root: &Arg, mistakes: &mut Mistakes) -> (Vec<u8>, Manifest) {
    let mut whole = Map::new();
    for (key, arg) in root
        .entries()
        .iter()
        .filter(|(key, _)| MANIFEST_KEYS.contains(&&**key))
    {
        // Each trigger is checked alone too, so that a mistake has its own line.
        let triggers = arg.entries().iter().filter(|_| key == "trigger");
        let parts = triggers.flat_map(|(kind, list)| {
            list.items()
                .iter()
                .map(move |item| (item, json!({ kind: [plain(item)] })))
        });
        let check = |arg: &Arg, value: Value, mistakes: &mut Mistakes| {
            if !mistakes.has_any_in(arg) {
                encode(&json!({ key: value }))
                    .map_or_else(|error| mistakes.add(arg.at, error), drop);
            }
        };
        parts.for_each(|(item, value)| check(item, value, mistakes));
        check(arg, plain(arg), mistakes);
        if !mistakes.has_any_in(arg) {
            whole.insert(key.clone(), plain(arg));
        }
    }
    let mut whole = Value::from(whole);
    // The events that it waits for are declared by that.
    root.visit_steps(&mut |step| {
        for wait in step.waits() {
            if let Some(name) = wait.text_of("event") {
                let fields = wait.get("fields").map_or_else(|| json!({}), plain);
                if whole["events"][name]["fields"].is_null() && fields.is_object() {
                    whole["events"][name]["fields"] = fields;
                }
            }
        }
    });
    let declared = serde_json::from_value(whole["asks"].take()).unwrap_or_default();
    whole["asks"] = json!(super::asks::asks(root, declared));
    encode(&whole).unwrap_or_else(|error| {
        if mistakes.count() == 0 {
            mistakes.add(root.at, error);
        }
        Default::default()
    })
}

pub fn plain(arg: &Arg) -> Value {
    serde_json::to_value(arg.literal()).unwrap_or_default()
}

fn encode(manifest: &Value) -> Result<(Vec<u8>, Manifest)> {
    let text = toml::to_string(manifest).map_err(|cause| Code::InvalidInput.error(cause))?;
    let manifest = Manifest::parse(text.as_bytes())?;
    manifest.check()?;
    Ok((text.into(), manifest))
}
