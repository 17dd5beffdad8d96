//! The workflow of `Job` in `system.py`.

use std::time::{Duration, Instant, UNIX_EPOCH};

use hibernal::Failure;
use serde_json::Value;

hibernal::step!(run);

fn run(job: Value) -> Result<f64, Failure> {
    let number = |name: &str| job[name].as_u64().unwrap_or(0);
    for _ in 0..number("steps") {
        hibernal::run::checkpoint();
    }
    let began = Instant::now();
    for _ in 0..number("sleeps") {
        hibernal::pause(Duration::from_millis(number("ms")))?.wait()?;
    }
    let slept = began.elapsed();
    if let Some(instant) = job["until_ms"].as_u64() {
        hibernal::until(UNIX_EPOCH + Duration::from_millis(instant))?.wait()?;
    }
    if job["wait"] == true {
        hibernal::signal("wake")?.wait()?;
    }
    Ok(slept.as_secs_f64() * 1000.0)
}
