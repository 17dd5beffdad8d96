//! The one way in which these programs sleep.
//!
//! What a program prints never depends on how long it sleeps, so a native run with `0` on stdin
//! gives the output to expect from a run that sleeps for days.

use std::io;
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

static NUMBER_ON_STDIN: LazyLock<u64> =
    LazyLock::new(|| serde_json::from_reader(io::stdin()).expect("stdin holds a whole number"));

/// The JSON number that the program was given.
pub fn input() -> u64 {
    *NUMBER_ON_STDIN
}

/// Sleeps for [`input`] milliseconds.
pub fn sleep() {
    thread::sleep(Duration::from_millis(input()));
}
