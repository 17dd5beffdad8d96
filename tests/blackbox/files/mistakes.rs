use serde_json::json;

use super::{run, write};
use crate::harness::*;

/// Each line that has a mistake ends in its column, and in part of what must be said.
const WRONG: &str = r#"name: wrong
overlap: skipp # 10 one of allow, skip
trigger:
  schedule: ["0 9 * * *", "x y"] # 27 the schedule "x y"
plugins: {lost: ./nowhere} # 17 there is nothing at
steps:
  - wiat: 3d # 5 did you mean wait?
  - sleep: 3d # 5 did you mean wait?
  - wait: 5 # 11 missing unit
  - wait: {event: a, until: tomorrow} # 22 both event and until
  - wait: {event: a, timeout: 0s} # 31 cannot be zero; give a length
  - wait: {event: a, timout: 1s} # 22 did you mean timeout?
  - wait: {any: [1s]} # 11 needs the key timeout
  - wait: {receipt: maybe} # 21 has succeeded on every path
  - wait: {receipt: nothing} # 21 none has the id nothing
  - {id: later, mail: {to: [a@example.com, b@example.com], subject: Hi}}
  - wait: {receipt: later} # 11 send later to one
  - {id: maybe, if: input.x, mail: {to: a@example.com, subject: Hi}}
  - wait: {receipt: maybe} # 21 has succeeded on every path
  - run: scrpt # 10 did you mean script?
  - call: cleanup # 11 did you mean clean_up?
  - log: "{{ steps.maybe.message_id }}" # 10 has not run on every path
  - log: "{{ steps.maybe.message_id if steps.maybe is defined }}"
  - log: "{{ steps.latr }}" # 10 did you mean later?
  - log: "{{ item }}" # 10 item is not known here
  - log: "{{ input | uper }}" # 10 did you mean upper?
  - log: "{{ input." # 10 syntax error
  - parallel:
      - {id: left, wait: 1s}
      - log: "{{ steps.left }}" # 14 has not run on every path
  - log: "{{ steps.left.body }}" # 10 steps.left has no body
  - wait: 1s
    timeout: 2s # 5 belongs inside wait
  - wait: 1s
    on_timeout: [] # 17 has no timeout
  - log: a
    log: b # 5 is there twice
  - log: a
    fail: b # 5 both log and fail
  - if: "{{ input.a }} == 1" # 9 one expression
    then: []
  - {id: left, log: again} # 5 has the id left too
  - {id: a-b, log: hyphen} # 10 cannot be written in a template
  - set: {n: 123456789012345678901234567890123456789012} # 14 put it in quotes
subroutines:
  clean_up: {call: clean_up} # 20 would call itself
"#;

#[test]
fn check_and_deploy_report_every_mistake_with_its_place_and_a_suggestion() {
    let server = Server::sqlite();
    let path = write(&server.host, "wrong.yaml", WRONG);
    let expected = Vec::from_iter(
        (1..)
            .zip(WRONG.lines())
            .filter_map(|(line, text)| Some((line, text.split_once(" # ")?.1.split_once(' ')?))),
    );
    for command in ["check", "deploy", "run"] {
        let said = server
            .host
            .hibernal(&[command])
            .arg(&path)
            .fails(&format!("has {} mistakes", expected.len()))
            .stderr;
        for (line, (column, part)) in &expected {
            let place = format!("{}:{line}:{column}: ", path.display());
            assert!(
                said.lines()
                    .any(|it| it.starts_with(&place) && it.contains(part)),
                "{place}{part} is not in:\n{said}"
            );
        }
    }
    server.api("PUT", "workflows/wrong").body(WRONG).refused(
        400,
        "invalid-input",
        "wrong:20:10: there is no plugin or workflow scrpt; did you mean script?",
    );
    server.api("GET", "workflows/wrong").gives(404);
}

#[test]
fn what_is_not_yaml_is_refused_with_its_place() {
    let host = Host::sqlite();
    for (file, said) in [
        (
            &b"steps:\n  - log: {{ input.a }} b\n"[..],
            "2:10: YAML reads this as a map; put a template in quotes",
        ),
        (b"steps:\n  - log: a\n - log: b\n", "3:2: this is not YAML"),
        (b"steps:\n  - log: Gr\xfc\xdfe\n", "2:12: this is not UTF-8"),
        (b"steps: []\n---\nsteps: []\n", "3:1: a second document"),
        (
            b"name:\xc2\xa0a\nsteps: []\n",
            "line 1 has a no-break space",
        ),
        (b"# nothing\n", "1:1: the file is empty"),
        (
            b"- wait: 1s\n",
            "1:1: this takes the keys of a workflow, not a list",
        ),
    ] {
        host.hibernal(&["check"])
            .arg(write(&host, "a.yaml", file))
            .fails(said);
    }
}

#[test]
fn a_scalar_means_what_its_fields_type_says_however_the_file_is_saved() {
    let file = "
name: no
anchors: &usual {if: off}
steps:
  - {id: on, wait: {at_time: 09:00, business_day: no}}
  - {id: amount, wait: {for: 1e3, unit: seconds}}
  - {<<: *usual, fail: it was read as text}
  - labels: {no: no, on: 1e3, at: 09:00, v: 1.10}
  - set:
      text: |
        é
        two
result:
  - '{{ steps.on.target[11:] }}'
  - '{{ steps.amount.waited_seconds >= 1000 }}'
  - '{{ vars.text }}'
  - [09:00, no, on, 1e3, '1e3', 007, +1, ~, True, 2030-01-07]
";
    let (host, windows) = (
        Host::sqlite(),
        format!("\u{feff}{}", file.replace('\n', "\r\n")),
    );
    let wide = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    for (id, bytes) in [
        ("plain", file.as_bytes()),
        ("windows", windows.as_bytes()),
        ("wide", &wide),
    ] {
        let result = host
            .run(id, &write(&host, "a.YML", bytes))
            .skip_time()
            .json();
        let data = json!([
            "09:00",
            "no",
            "on",
            1000.0,
            "1e3",
            "007",
            "+1",
            null,
            true,
            "2030-01-07"
        ]);
        assert_eq!(result, json!(["09:00:00Z", true, "é\ntwo\n", data]));
        let shown = host.show(id);
        assert_eq!(
            json!([shown["workflow"], shown["labels"]]),
            json!(["no", {"no": "no", "on": "1e3", "at": "09:00", "v": "1.10"}])
        );
    }
}

#[test]
fn an_undefined_name_or_a_wrong_type_fails_the_run_with_its_place() {
    let host = Host::sqlite();
    let input = json!({"user": {"name": "Ada"}});
    run(&host, "a", "steps:\n  - log: Hi {{ input.user.nme }}")
        .input(&input)
        .fails("line 2, column 10: undefined value input.user.nme");
    run(
        &host,
        "b",
        "steps:\n  - {for_each: input.user.name, do: []}",
    )
    .input(&input)
    .fails("this takes a list, not \"Ada\"");
    run(&host, "c", "steps:\n  - emit: {name: e, key: '{{ none }}'}").fails("is empty");
}

#[test]
fn check_lists_the_grants_that_a_file_needs() {
    let check = |name: &str| {
        hibernal(&["check"])
            .arg(guests::source(&format!("plugins/workflows/{name}.yaml")))
            .succeeds()
            .stdout
    };
    assert_contains(
        &check("sign-up"),
        "  asks for --allow-variable 'contact:*'\n  asks for --allow-mail\n",
    );
    let host = "sms.example.com:443";
    assert_contains(
        &check("delivery-receipt"),
        &format!("--allow-http {host}\n  asks for --allow-secret-header sms_token={host}\n"),
    );
}
