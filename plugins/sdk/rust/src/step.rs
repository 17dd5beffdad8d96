use std::io::Write;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Failure, bindings};

/// Exports a `fn(impl DeserializeOwned) -> Result<impl Serialize, Failure>` as the step.
#[macro_export]
macro_rules! step {
    ($step:path) => {
        const _: () = {
            struct HibernalStep;

            impl $crate::bindings::Guest for HibernalStep {
                fn run(input: String) -> Result<String, $crate::bindings::Failure> {
                    $crate::call_step($step, &input)
                }
            }

    $crate::bindings::export!(HibernalStep with_types_in $crate::bindings);
        };
    };
}

pub fn call_step<I: DeserializeOwned, O: Serialize>(
    step: impl FnOnce(I) -> Result<O, Failure>,
    input: &str,
) -> Result<String, bindings::Failure> {
    let run = || {
        let input = serde_json::from_str(input)
            .map_err(|error| Failure::new(format!("reading the input: {error}")))?;
        Ok(serde_json::to_string(&step(input)?)?)
    };
    let result = run();
    // No exit follows to flush an unfinished line, and a closed stdout should not fail the step.
    let _ = std::io::stdout().flush();
    result.map_err(|failure: Failure| failure.0)
}
