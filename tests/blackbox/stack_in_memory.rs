//! Rust and C keep part of each frame in linear memory, and that stack runs out first.

use serde_json::json;

use crate::harness::*;

#[test]
fn endless_recursion_on_the_stack_in_linear_memory_is_named() {
    let host = Host::sqlite();
    host.script("run", json!([{"recurse": "in memory"}]))
        .fails("its stack may be exhausted, as by endless recursion");
}
