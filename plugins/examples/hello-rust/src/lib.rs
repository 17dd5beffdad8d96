use std::time::Duration;

use hibernal::Failure;
use serde_json::{Value, json};

hibernal::step!(run);

fn run(input: Value) -> Result<Value, Failure> {
    let name = input["name"].as_str().unwrap_or("world");
    let mut laps = Vec::new();
    for lap in 1..=2 {
        // The run is saved here, with `name` and `laps`, and holds no memory until it wakes.
        hibernal::pause(Duration::from_secs(1))?.wait()?;
        laps.push(lap);
    }
    Ok(json!({ "greeting": format!("Hello, {name}!"), "laps": laps }))
}
