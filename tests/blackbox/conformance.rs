//! One program in five languages. `tests/guests/conformance/README.md` says what each case does.

use serde_json::{Value, json};

use crate::harness::*;

const SCENARIO_LINES: [&str; 12] = [
    "get 200",
    "loop 1",
    "loop 2",
    "loop 3",
    "recursion 6",
    "generator 1",
    "generator 4",
    "generator 9",
    "try",
    "cleanup",
    "caught boom",
    "post 200",
];

/// The cases share a host, since deploying Python or JavaScript takes seconds.
struct Cases<'a> {
    host: Host,
    language: &'a str,
}

in_each_language!(f16_every_case_conforms);

fn f16_every_case_conforms(language: &str) {
    for host in Host::both() {
        let cases = Cases { host, language };
        cases.scenario("restored", "1d", &[]);
        cases.scenario(
            "killed",
            "400ms",
            &["get 200", "loop 1", "loop 3", "recursion 6"],
        );
        // The rest differ by language, and not by database.
        if cases.host.postgres_url().is_none() {
            cases.failure();
            cases.concurrent_waits();
            cases.api();
            cases.handover();
            if language == "js" {
                cases.changed_bindings();
            }
        }
    }
}

/// What the guest printed, without the host's notes.
fn printed(stderr: &str) -> Vec<&str> {
    let notes = [
        "run ",
        "parked: ",
        "compiling ",
        "handed over ",
        "conformance-",
    ];
    let is_note = |line: &str| notes.iter().any(|note| line.starts_with(note));
    stderr.lines().filter(|line| !is_note(line)).collect()
}

impl Cases<'_> {
    fn run(&self, id: &str, input: Value) -> Call {
        let guest = guests::plugin(&format!("conformance/{}", self.language));
        self.host.run(id, &guest).input(input)
    }

    fn scenario(&self, id: &str, pause: &str, killed_after: &[&str]) {
        let mock = Mock::echo();
        let input = json!({"case": "scenario", "url": mock.url("/"), "pause": pause});
        let run = mock.granted_to(&self.run(id, input));
        for line in killed_after {
            run.spawn().says(line).kill();
        }
        let finished = run.skip_time().succeeds();
        assert_eq!(printed(&finished.stderr), SCENARIO_LINES);
        let post = r#"POST:{"total":26}"#;
        let expected = json!({"get": "GET:", "post": post, "total": 26, "cleanups": 1});
        assert_eq!(finished.json(), expected);
        let methods = mock.requests().into_iter().map(|request| request.method);
        assert_eq!(Vec::from_iter(methods), ["GET", "POST"]);
        assert!(integer(&self.host.show(id)["parks"]) >= 13);
    }

    fn failure(&self) {
        for (id, retryable) in [("fails", false), ("may retry", true)] {
            let input = json!({"case": "fail", "pause": "1d", "retryable": retryable});
            let stderr = self
                .run(id, input)
                .skip_time()
                .fails("the order is lost")
                .stderr;
            assert_contains(&stderr, "failing\n");
            assert_eq!(self.host.show(id)["failure"]["retryable"], retryable);
            if !retryable {
                let (_, error) = stderr.split_once("error[").unwrap();
                for function in ["inner", "middle", "outer"] {
                    assert_contains(error, function);
                }
            }
        }
    }

    fn concurrent_waits(&self) {
        let run = |id, pause| self.run(id, json!({"case": "concurrent", "pause": pause}));
        let process = run("pause", "50ms").spawn().says("waiting\n");
        self.host.signal("pause", "go", 1);
        let pause_won = process.succeeds();

        run("signal", "1d").killed_when_parked("");
        self.host.signal("signal", "go", 0);
        self.host.signal("signal", "go", 1);
        let signal_won = run("signal", "1d").skip_time().succeeds();

        for (winner, finished) in [("pause", pause_won), ("signal", signal_won)] {
            let race = format!("race {winner}");
            let lines = [&race, "woke 1", "woke 2", "woke 3", "waiting"];
            assert_eq!(printed(&finished.stderr), lines);
            let expected = json!({"race": winner, "order": [1, 2, 3], "payload": 1});
            assert_eq!(finished.json(), expected);
        }
    }

    fn api(&self) {
        let finished = self
            .run("api", json!({"case": "api"}))
            .skip_time()
            .succeeds();
        let expected = json!({
            "id": "api", "input": "api", "keys": true, "pauses": [true, true, true],
            "until": 1_577_840_460_000_i64, "at_time": "timed-out", "default": 7,
            "any": [1], "all": [0, 1], "refused": "invalid-time",
        });
        assert_eq!(finished.json(), expected);
        assert_eq!(printed(&finished.stderr), ["info: api"]);
    }

    /// What `plugins/sdk/js/bindings.mjs` must keep working, and what it is for.
    fn changed_bindings(&self) {
        let growing = self.run("growing", json!({"case": "growing", "text": "aé€😀"}));
        let result = growing.skip_time().succeeds().json();
        assert!(result == json!("aé€😀".repeat(1 << 17)));

        let parks = json!({"case": "parks", "pause": "1d", "count": 1});
        self.run("small", parks).killed_when_parked("");
        let saved = integer(&self.host.show("small")["snapshot_bytes"]);
        assert!(saved < 10_000, "a first park saved {saved} bytes");
    }

    fn handover(&self) {
        let run = self.run("handover", json!({"case": "handover", "pause": "1d"}));
        let finished = run.skip_time().succeeds();
        assert_eq!(printed(&finished.stderr), ["handing over"]);
        assert_eq!(finished.json(), json!({"handed_over": 7}));
    }
}
