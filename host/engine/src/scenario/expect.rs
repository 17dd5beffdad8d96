//! Holds what happened against what a scenario expects.

use std::time::Duration;

use serde_json::{Value, json};

use super::format::span;
use super::play::Play;
use super::{TENANT, Verdict};
use crate::file::tree::Fields;
use crate::{Code, Error, Result, Stream, Time};

/// In `pattern`, a `*` stands for any text.
pub fn fits(pattern: &str, text: &str) -> bool {
    let parts: Vec<_> = pattern.split('*').collect();
    let [first, middle @ .., last] = &parts[..] else {
        return pattern == text;
    };
    let after = |rest: &'_ str, part: &&str| Some(rest.find(part)? + part.len());
    let inner = text
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    inner.is_some_and(|inner| {
        middle
            .iter()
            .try_fold(0, |at, part| Some(at + after(&inner[at..], part)?))
            .is_some()
    })
}

/// A lone `*` stands for any value.
fn is_like(expected: &Value, got: &Value) -> bool {
    match (expected, got) {
        (Value::String(pattern), _) if pattern == "*" => true,
        (Value::String(pattern), Value::String(text)) => fits(pattern, text),
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
            one.as_f64() == other.as_f64()
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len()
                && one
                    .iter()
                    .zip(other)
                    .all(|(one, other)| is_like(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one
                    .iter()
                    .all(|(key, one)| other.get(key).is_some_and(|other| is_like(one, other)))
        }
        _ => expected == got,
    }
}

#[derive(Default)]
struct Problems(Vec<String>);

impl Problems {
    fn compare(&mut self, what: &str, expected: Option<&Value>, got: &Value) {
        if let Some(expected) = expected.filter(|expected| !is_like(expected, got)) {
            self.0.push(format!(
                "{what}: expected {:.2000}, got {:.2000}",
                expected.to_string(),
                got.to_string()
            ));
        }
    }

    fn compare_span(&mut self, what: &str, expected: Option<&Value>, got: Duration) {
        if let Some(expected) = expected
            .and_then(Value::as_str)
            .filter(|it| !span(it).is_ok_and(|it| it.contains(&got)))
        {
            let got = hibernal_when::format_duration(
                chrono::TimeDelta::from_std(got).unwrap_or_default(),
            );
            self.0
                .push(format!("{what}: expected {expected}, got {got}"));
        }
    }

    /// Of each, only what the scenario names is compared.
    fn compare_sent(&mut self, what: &str, expected: &Value, sent: &[(Time, Value)], start: Time) {
        let Some(expected) = expected.as_array() else {
            return;
        };
        if expected.len() != sent.len() {
            let brief = sent
                .iter()
                .take(20)
                .map(|(_, it)| it.get("url").unwrap_or(&it["subject"]));
            return self.0.push(format!(
                "{what}: expected {}, got {}: {}",
                expected.len(),
                sent.len(),
                json!(Vec::from_iter(brief))
            ));
        }
        for (number, (expected, (at, got))) in (1..).zip(expected.iter().zip(sent)) {
            for (key, value) in expected.as_object().into_iter().flatten() {
                let what = format!("{what} {number}, {key}");
                match (&key[..], value) {
                    ("after", _) => self.compare_span(&what, Some(value), at.since(start)),
                    ("method", Value::String(method)) => {
                        self.compare(&what, Some(&method.to_uppercase().into()), &got[key])
                    }
                    ("headers", Value::Object(headers)) => {
                        headers.iter().for_each(|(name, value)| {
                            self.compare(
                                &format!("{what}, {name}"),
                                Some(value),
                                &got[key][name.to_lowercase()],
                            );
                        })
                    }
                    _ => self.compare(&what, Some(value), &got[key]),
                }
            }
        }
    }
}

impl Play<'_> {
    /// `broke` is why it could not be played to its end.
    pub async fn judge(&self, broke: Option<Error>) -> Result<Verdict> {
        let mut problems = Problems(Vec::from_iter(broke.map(|error| error.message)));
        let found = match self.engine.run(&self.run).await {
            Err(error) if error.code == Code::NotFound => {
                return Ok(Verdict {
                    problems: problems.0,
                    took: Duration::ZERO,
                    parks: 0,
                    timeline: Vec::new(),
                });
            }
            found => found?,
        };
        let (run, (timeline, output)) = (found.run, self.timeline().await?);
        let took = run.updated_at.since(run.started_at);
        if !problems.0.is_empty() {
            return Ok(Verdict {
                problems: problems.0,
                took,
                parks: run.parks,
                timeline,
            });
        }
        let parsed = |json: Option<&str>| {
            json.and_then(|it| serde_json::from_str(it).ok())
                .unwrap_or(Value::Null)
        };
        let expect = json!(self.scenario.object("expect").map(|Fields(it)| it));
        let usual = json!(if expect.get("error").is_some() {
            "failed"
        } else {
            "succeeded"
        });
        problems.compare(
            "status",
            expect.get("status").or(Some(&usual)),
            &json!(run.status),
        );
        let failure = run.failure.map(|failure| failure.message);
        if let (Some(status), Some(failure)) = (problems.0.last_mut(), &failure) {
            *status += &format!(": {failure:.2000}");
        }
        problems.compare("error", expect.get("error"), &json!(failure));
        problems.compare(
            "result",
            expect.get("result"),
            &parsed(found.result.as_ref().map(|it| it.as_str())),
        );
        problems.compare("output", expect.get("output"), &output.into());
        problems.compare_span("took", expect.get("took"), took);
        problems.compare("path", expect.get("path"), &self.path().into());
        problems.compare_sent(
            "requests",
            &expect["requests"],
            &self.world.requests,
            run.started_at,
        );
        problems.compare_sent("mail", &expect["mail"], &self.world.mail, run.started_at);
        for (name, value) in expect["variables"].as_object().into_iter().flatten() {
            let got = self.engine.store.variable(TENANT, &name.parse()?).await?;
            problems.compare(
                &format!("variable {name}"),
                Some(value),
                &parsed(got.as_ref().map(|it| it.value.as_str())),
            );
        }
        Ok(Verdict {
            problems: problems.0,
            took,
            parks: run.parks,
            timeline,
        })
    }

    fn path(&self) -> Vec<String> {
        let seen = self.observer.seen();
        // Only an id that was made up has a hyphen and no space.
        let named = seen
            .passed
            .iter()
            .filter(|it| it.run == self.run && (it.what.contains(' ') || !it.what.contains('-')));
        named
            .map(|it| {
                if it.how.is_empty() {
                    it.what.clone()
                } else {
                    format!("{}/{}", it.what, it.how)
                }
            })
            .collect()
    }

    /// And all that a command printed.
    async fn timeline(&self) -> Result<(Vec<String>, String)> {
        let (mut lines, mut output, mut after) = (Vec::new(), Vec::new(), 0);
        while let entries @ [.., (last, _)] =
            &self.engine.journal(&self.run, after, i64::MAX).await?[..]
        {
            for (_, entry) in entries {
                if entry.stream == Stream::Output {
                    output.extend(&entry.bytes);
                }
                lines.push(format!(
                    "{} {}: {:.500}",
                    entry.at,
                    entry.stream,
                    String::from_utf8_lossy(&entry.bytes).trim_end()
                ));
            }
            after = *last;
        }
        Ok((lines, String::from_utf8_lossy(&output).into_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_star_stands_for_any_text_and_parts_do_not_overlap() {
        for (pattern, text) in [
            ("", ""),
            ("*", ""),
            ("a*", "abc"),
            ("*b*", "abc"),
            ("a*c*c", "acc"),
        ] {
            assert!(fits(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [
            ("a", "ab"),
            ("ab*ba", "aba"),
            ("a*c*c", "ac"),
            ("*c*b*", "abc"),
        ] {
            assert!(!fits(pattern, text), "{pattern} {text}");
        }
    }
}
