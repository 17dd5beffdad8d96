//! Awkward JSON and awkward text, on their way in and out.

use std::fs;

use serde_json::json;

use crate::harness::*;

const JSON_LIMIT: usize = 16 * MIB;
const AWKWARD: &str = r#"{"nul": "a\u0000b", "lone": "\ud800", "é": "😀", "n": [18446744073709551615, -9223372036854775808, 1.10, 1e400]}"#;

/// An argument that names a file with these bytes.
fn file(host: &Host, bytes: impl AsRef<[u8]>) -> String {
    let path = host.path("value.json");
    fs::write(&path, bytes).unwrap();
    format!("@{}", path.display())
}

fn string_of_size(bytes: usize) -> String {
    format!("\"{}\"", "x".repeat(bytes - 2))
}

#[test]
fn f15_an_input_and_a_result_are_kept_exactly() {
    for host in Host::both() {
        for (id, json) in [
            ("awkward", AWKWARD.into()),
            ("largest", string_of_size(JSON_LIMIT)),
        ] {
            let echo = host.run(id, &guests::script()).input(file(&host, &json));
            assert!(echo.succeeds().stdout.trim_end() == json, "{id}");
        }
        let shown = host
            .hibernal(&["runs", "show", "--json", "awkward"])
            .succeeds();
        assert_eq!(shown.stdout.matches(AWKWARD).count(), 2);
    }
}

#[test]
fn f15_a_payload_is_kept_exactly_or_refused_at_the_door() {
    for host in Host::both() {
        let script = json!([{"signal": "go"}, {"signal": "go"}]);
        let process = host.script("run", script).spawn().parked("signal go");
        for (refused, cause) in [
            (
                string_of_size(JSON_LIMIT + 1).as_bytes(),
                "larger than 16 MiB",
            ),
            (b"\"a\0b\"", "is not JSON"),
            (b"\"\xff\"", "utf-8"),
            (b"", "is not JSON"),
        ] {
            let argument = file(&host, refused);
            host.hibernal(&["signal", "run", "go", "--payload", &argument])
                .fails(cause);
            host.run("refused", &guests::script())
                .input(&argument)
                .fails(cause);
        }
        host.signal("run", "go", AWKWARD);
        host.signal("run", "go", file(&host, string_of_size(JSON_LIMIT)));
        let got = process.succeeds().json();
        assert_eq!(got[0]["text"], AWKWARD);
        assert_eq!(got[1]["bytes"], JSON_LIMIT);
        assert_eq!(host.count("runs"), 1);
    }
}

#[test]
fn f15_a_result_past_the_limit_fails_the_run() {
    let script = json!([{"write": "big", "text": ["x", JSON_LIMIT]}, {"read": "big"}]);
    for host in Host::both() {
        host.script("run", script.clone())
            .fails("the step's result is larger than 16 MiB");
        assert_eq!(host.show("run")["failure"]["code"], "too-large");
    }
}

#[test]
fn an_input_file_may_have_a_byte_order_mark_or_be_utf_16() {
    let host = Host::sqlite();
    let marked = "\u{feff}{\"name\": \"Zoë\"}\r\n";
    let utf_16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [Vec::from(marked), utf_16] {
        let echo = host.hibernal(&["run"]).arg(guests::script());
        assert_eq!(
            echo.input(file(&host, bytes)).json(),
            json!({"name": "Zoë"})
        );
    }
}

#[test]
fn control_characters_from_a_guest_are_shown_as_text() {
    let (hostile, shown) = (
        "a\u{1b}[2J\0\r\u{9b}\u{202e}z",
        r"a\u{1b}[2J\u{0}\r\u{9b}\u{202e}z",
    );
    for host in Host::both() {
        let script = json!([{"print": hostile}, {"log": hostile}, {"fail": hostile}]);
        let stderr = host
            .script("run", script)
            .fails("error[step-failed]")
            .stderr;
        assert_eq!(stderr.matches(shown).count(), 3, "{stderr:?}");
        let table = host.hibernal(&["runs", "show", "run"]).succeeds().stdout;
        assert_contains(&table, shown);
        for text in [stderr, table] {
            assert!(
                !text.contains(['\u{1b}', '\0', '\r', '\u{9b}', '\u{202e}']),
                "{text:?}"
            );
        }
        assert_eq!(host.show("run")["failure"]["message"], hostile);

        let named = host.script("named", json!([{"signal": hostile}])).json();
        assert_eq!(named[0]["error"], "invalid-input");
    }
}
