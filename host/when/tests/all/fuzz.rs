//! The time reader, on mutations of the vectors.

#[path = "../../../../tests/fuzz/mutation.rs"]
mod mutation;

use serde_json::{Map, Value};

use crate::{NOW, target_from};

/// An input is lines of `key=value`, so that most mutations reach a value's reader and not JSON's.
#[test]
fn the_time_reader_answers_or_refuses() {
    let seed = |line: &str| {
        let vector: Value = serde_json::from_str(line).unwrap();
        let members = vector["wait"].as_object().into_iter().flatten();
        let line = |(key, value): (&String, &Value)| match value {
            Value::String(text) => format!("{key}={text}"),
            other => format!("{key}={other}"),
        };
        members
            .map(line)
            .collect::<Vec<_>>()
            .join("\n")
            .into_bytes()
    };
    let seeds = include_str!("../when.jsonl").lines().map(seed).collect();
    let nows = [
        NOW,
        "2027-11-07T05:30:00Z",
        "9999-12-30T23:59:59Z",
        "1970-01-01T00:00:00Z",
    ];
    let kinds = mutation::fuzz("time", 5000, seeds, |input| {
        let text = String::from_utf8_lossy(input);
        let member = |line: &str| {
            let (key, value) = line.split_once('=').unwrap_or(("until", line));
            let value = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value));
            (key.to_owned(), value)
        };
        let wait = Value::Object(text.lines().map(member).collect::<Map<_, _>>());
        let outcome = |now| match target_from(now, &wait) {
            Ok(target) => {
                let again = target_from(NOW, serde_json::json!({ "until": target }));
                assert_eq!(again.as_ref(), Ok(&target), "{wait}");
                String::new()
            }
            Err(error) => error.to_string(),
        };
        nows.map(outcome).concat()
    });
    assert!(kinds > 20, "the inputs reach too little");
}
