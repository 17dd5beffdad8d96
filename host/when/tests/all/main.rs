//! The crate's tests, in one binary. Unless a test says otherwise it is Wednesday 3 March 2027,
//! 10:20:10 for a tenant in New York.

mod durations;
mod fuzz;
mod properties;
mod spellings;
mod vectors;
mod wait_json;
mod zones;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use hibernal_when::{Error, Wait, format};

const NOW: &str = "2027-03-03T15:20:10Z";

fn instant(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}

fn target_from(now: &str, wait: impl ToString) -> Result<String, Error> {
    let wait = Wait::from_json(&wait.to_string())?;
    wait.target(instant(now), Tz::America__New_York).map(format)
}

#[track_caller]
fn assert_target(wait: impl ToString, expected: &str) {
    let wait = wait.to_string();
    assert_eq!(target_from(NOW, &wait).as_deref(), Ok(expected), "{wait}");
}

#[track_caller]
fn assert_refused(wait: impl ToString, cause: &str) {
    let wait = wait.to_string();
    let message = target_from(NOW, &wait).expect_err(&wait).to_string();
    assert!(message.contains(cause), "{wait} gave {message}");
}
