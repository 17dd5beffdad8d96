//! Adds up an invoice's lines.

use hibernal::Failure;
use serde_json::{Value, json};

hibernal::step!(run);

fn run(input: Value) -> Result<Value, Failure> {
    let amount = |line: &Value| {
        line["cents"]
            .as_i64()?
            .checked_mul(line["quantity"].as_i64()?)
    };
    let total = input["lines"].as_array().and_then(|lines| {
        lines
            .iter()
            .try_fold(0_i64, |total, line| total.checked_add(amount(line)?))
    });
    let cents = total.ok_or_else(|| Failure::new("each line needs whole cents and a quantity"))?;
    Ok(json!({ "cents": cents }))
}
