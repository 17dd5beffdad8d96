//! Sleeps from a Rhai script, so that a second language's frames sit on the Rust stack.

use rhai::{Engine, EvalAltResult};

fn main() -> Result<(), Box<EvalAltResult>> {
    let mut engine = Engine::new();
    // Rhai has a `sleep(seconds)` of its own; this one takes no argument.
    engine.register_fn("sleep", guests::sleep);
    engine.run(include_str!("../interpreter.rhai"))
}
