//! Tests of the `hibernal` binary, used as a person would use it. `tests/run` runs them.

mod harness;

mod signals;
mod time;
