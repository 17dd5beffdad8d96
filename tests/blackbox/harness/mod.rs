//! What the tests share. They wait on state and never for a time, so a slow machine changes nothing.

mod call;
mod database;
pub mod guests;
mod host;
mod mock;
mod postgres;
mod process;
mod rows;
mod server;
mod smtp;
mod web;

use std::time::{Duration, Instant};

use serde_json::Value;

pub use self::call::{Call, hibernal};
pub use self::host::Host;
pub use self::mock::{Mock, Reply, Request};
pub use self::postgres::OwnPostgres;
pub use self::server::{Server, own_address};
pub use self::smtp::Smtp;
pub use self::web::{Web, signature};

pub const MIB: usize = 1 << 20;
pub const SECOND: i64 = 1000;
pub const HOUR: i64 = 3600 * SECOND;
pub const DAY: i64 = 24 * HOUR;

/// Only a hang takes this long. It allows for installing a toolchain.
pub const PATIENCE: Duration = Duration::from_secs(600);

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_once(text: &str, part: &str) {
    assert_eq!(text.matches(part).count(), 1, "{part:?} in:\n{text}");
}

#[track_caller]
pub fn integer(value: &Value) -> i64 {
    value
        .as_i64()
        .unwrap_or_else(|| panic!("{value} is not an integer"))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array()
        .unwrap_or_else(|| panic!("{list} is not a list"))
}

/// One member of each object in a list.
#[track_caller]
pub fn each(list: &Value, member: &str) -> Value {
    items(list)
        .iter()
        .map(|item| item[member].clone())
        .collect()
}

/// How long after it was reached a wait of the script guest was due, give or take a millisecond.
#[track_caller]
pub fn length(outcome: &Value) -> i64 {
    let (target, resumed) = (integer(&outcome["target"]), integer(&outcome["resumed_at"]));
    assert!(resumed >= target, "it ended early: {outcome}");
    target - (resumed - integer(&outcome["waited_ms"]))
}

#[track_caller]
pub fn assert_waited(outcome: &Value, millis: i64) {
    assert!(
        (length(outcome) - millis).abs() <= 1,
        "{outcome} is not a wait of {millis} ms"
    );
}

/// Makes a test for each language from a function that takes its name.
macro_rules! in_each_language {
    ($test:ident) => {
        in_each_language!($test: rust, python, js, go, c);
    };
    ($test:ident: $($language:ident),*) => {
        mod $test {
            $(#[test]
            fn $language() {
                super::$test(stringify!($language));
            })*
        }
    };
}
pub(crate) use in_each_language;
