//! `hibernal test`, the examples, and the published schemas.

use std::path::PathBuf;

use serde_json::Value;

use super::write;
use crate::harness::*;

fn test() -> Call {
    hibernal(&["test"])
}

#[test]
fn x1_to_x9_pass_their_scenarios_on_every_path() {
    let folder = guests::source("plugins/workflows").read_dir().unwrap();
    let mut files = Vec::<PathBuf>::from_iter(folder.map(|entry| entry.unwrap().path()));
    files.retain(|path| path.to_string_lossy().ends_with(".test.yaml"));
    assert_eq!(files.len(), 9);
    assert_contains(
        &test().arg("--all-paths").args(&files).succeeds().stdout,
        " passed, 0 failed, 0 paths not taken",
    );
}

#[test]
fn o8_each_unmet_expectation_and_each_path_not_taken_is_reported_and_nothing_is_sent() {
    let (host, mock) = (Host::sqlite(), Mock::echo());
    let file = "
steps:
  - {id: paid, wait: {event: paid, timeout: 30d}, on_timeout: {mail: {to: a@example.com, subject: Late}}}
  - {http: {url: '{{ input }}', json: 1}}
result: 1";
    let scenarios = "
scenarios:
  - name: right
    input: URL
    http: {status: 204}
    expect: {result: 1, took: 30d, path: paid/timeout}
  - name: wrong
    input: URL
    http: {status: 204}
    expect: {status: failed, result: 2, took: 1d, path: paid/matched, requests: {json: 2}, mail: []}
  - name: unanswered
    input: URL";
    write(
        &host,
        "a.test.yaml",
        scenarios.replace("URL", &mock.url("/")),
    );
    let test = test().arg(write(&host, "a.yaml", file));
    let said = test.fails("not every scenario passed").stdout;
    for part in [
        "ok   a: right (30d and 3 parks",
        r#"a.test.yaml:7: status: expected "failed", got "succeeded""#,
        "result: expected 2, got 1",
        "took: expected 1d, got 30d",
        r#"path: expected ["paid/matched"], got ["paid/timeout"]"#,
        "requests 1, json: expected 2, got 1",
        r#"mail: expected 0, got 1: ["Late"]"#,
        "a.test.yaml:11: nothing under http answers POST http://127.0.0.1",
        "a.yaml:3: no scenario took the matched path of paid",
        "1 passed, 2 failed, 1 path not taken",
    ] {
        assert_contains(&said, part);
    }
    test.args(&["--only", "right"]).succeeds();
    test.args(&["--only", "right", "--all-paths"])
        .fails("not every path");
    assert_eq!(mock.requests(), []);
    write(&host, "a.test.yaml", "scenarios:\n  - {name: a, expct: {}}");
    test.fails("a.test.yaml:2:15: a scenario has no key expct; did you mean expect?");
}

#[test]
fn a_component_is_tested_as_a_file_is() {
    let host = Host::sqlite();
    let scenarios = "
scenarios:
  - name: a month
    input:
      - {pause: 20d}
      - {mint: ok, approver: ada}
      - {resume: ok, timeout: 20d}
      - {signal: go, timeout: 1h, default: 0}
      - {http: 'https://api.example.com/done'}
    http: {body: thanks}
    events: {after: 30d, link: ok, approver: ada, approved: no}
    expect:
      took: 30d 1h
      path: [pause, link ok/matched, signal go/timeout]
      requests: {url: 'https://api.example.com/done', after: 30d 1h}";
    let said = test()
        .arg(guests::script())
        .arg("--scenarios")
        .arg(write(&host, "s.yaml", scenarios))
        .succeeds()
        .stdout;
    assert_contains(&said, "no scenario took the timeout path of link ok");
    assert_contains(&said, "no scenario took the matched path of signal go");
}

#[test]
fn the_published_schemas_are_the_codes() {
    for (file, args) in [
        ("workflow", &["schema"][..]),
        ("scenarios", &["schema", "--scenarios"]),
    ] {
        let published = std::fs::read(guests::source(&format!("docs/{file}.schema.json"))).unwrap();
        let is_current =
            serde_json::from_slice::<Value>(&published).unwrap() == hibernal(args).json();
        assert!(
            is_current,
            "run: hibernal {} > docs/{file}.schema.json",
            args.join(" ")
        );
    }
}
