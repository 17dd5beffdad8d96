//! The WebAssembly features whose state can be saved, and names for the others.

use wasmparser::{Validator, WasmFeatures as F};

use crate::Refusal;

pub const SUPPORTED: F = F::WASM2
    .union(F::COMPONENT_MODEL)
    .union(F::EXCEPTIONS)
    .union(F::EXTENDED_CONST)
    .union(F::MULTI_MEMORY)
    .union(F::RELAXED_SIMD)
    .union(F::TAIL_CALL)
    .union(F::WIDE_ARITHMETIC);

/// A feature comes before any that it builds on.
const UNSUPPORTED: [(F, &str); 9] = [
    (
        F::THREADS.union(F::SHARED_EVERYTHING_THREADS),
        "threads (shared memory or atomics)",
    ),
    (F::STACK_SWITCHING, "stack switching"),
    (F::GC, "garbage-collected types (WasmGC)"),
    (F::FUNCTION_REFERENCES, "typed function references"),
    (F::MEMORY64, "64-bit memories or tables"),
    (F::CUSTOM_PAGE_SIZES, "custom page sizes"),
    (
        F::LEGACY_EXCEPTIONS,
        "legacy exception handling (try and catch, in place of try_table)",
    ),
    (F::CM_THREADING, "component threads"),
    (F::CM_ASYNC, "component-model async (WASI 0.3)"),
];

/// Names the feature, if the component is valid but for its use of one.
pub fn unsupported_in(component: &[u8]) -> Option<Refusal> {
    let valid_with = |features| {
        Validator::new_with_features(features)
            .validate_all(component)
            .is_ok()
    };
    // This one forbids names that are valid without it.
    let mut features = F::all() - F::CM_CANON_NAMES;
    if !valid_with(features) {
        return None;
    }
    UNSUPPORTED.iter().find_map(|&(feature, name)| {
        features -= feature;
        (!valid_with(features)).then(|| Refusal::unsupported(name))
    })
}
