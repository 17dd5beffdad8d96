//! Lists and counts, over more runs than one call reads.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::*;

const COPIES: usize = 26_000;

/// Every id that a search gives, and how many calls that took.
fn search(server: &Server, query: &str) -> (Vec<String>, usize) {
    let (mut ids, mut cursor) = (Vec::new(), String::new());
    for calls in 1.. {
        let page = server.get(&format!("runs?{query}{cursor}"));
        ids.extend(
            items(&page["items"])
                .iter()
                .map(|run| text(&run["id"]).to_owned()),
        );
        match page["next"].as_str() {
            Some(next) => cursor = format!("&cursor={next}"),
            None => return (ids, calls),
        }
    }
    unreachable!()
}

#[track_caller]
fn assert_counts_are_exact(server: &Server) {
    let stored = server
        .host
        .sql("SELECT workflow, status, COUNT(*) FROM runs GROUP BY workflow, status");
    let stored: BTreeMap<_, i64> = (stored.iter())
        .map(|row| (format!("{} {}", row[0], row[1]), row[2].parse().unwrap()))
        .collect();
    let mut counted = BTreeMap::new();
    for count in items(&server.get("counts")) {
        let kind = format!("{} {}", text(&count["workflow"]), text(&count["status"]));
        *counted.entry(kind).or_default() += integer(&count["runs"]);
    }
    assert_eq!(counted, stored);
    let sum = |counts: Value| {
        items(&counts)
            .iter()
            .map(|it| integer(&it["runs"]))
            .sum::<i64>()
    };
    assert_eq!(
        sum(server.get("counts/hourly?hours=2400")),
        stored.values().sum::<i64>()
    );
}

#[test]
fn every_filter_finds_what_plain_sql_finds_in_the_same_order() {
    for server in Server::both() {
        server.start("top", json!([{"signal": "go"}]));
        server.parked("top", "signal go");
        // A fixed scramble, so that no two columns go together. Seven runs share each start.
        let one_in = |n: u32, seed: u32, then: &str, or: &str| {
            format!("CASE WHEN (n * n + n * {seed}) % 104729 % {n} = 0 THEN {then} ELSE {or} END")
        };
        let pause = r#"'[{"kind":"pause"}]'"#;
        let both = r#"'[{"kind":"signal"},{"kind":"event"}]'"#;
        server.host.copy_run(
            "top",
            COPIES,
            &[
                ("run", "'r' || n".into()),
                ("started_at", "started_at - n / 7 * 50000000".into()),
                (
                    "status",
                    one_in(900, 11, "'failed'", &one_in(3, 13, "'snoozed'", "status")),
                ),
                (
                    "waiting_for",
                    format!(
                        "CASE WHEN n = 77 THEN {both} ELSE {} END",
                        one_in(900, 11, "NULL", &one_in(2000, 17, pause, "waiting_for"))
                    ),
                ),
                ("workflow", one_in(1500, 19, "'rare'", "workflow")),
                (
                    "business_key",
                    one_in(4, 23, "'common'", "'k' || (n % 500)"),
                ),
                (
                    "note",
                    format!("CASE WHEN n = {COPIES} THEN 'The Last' END"),
                ),
                ("root", "'top'".into()),
                (
                    "parent",
                    "CASE WHEN n <= 5000 THEN 'top' ELSE 'r' || (n / 5001) END".into(),
                ),
            ],
        );
        server
            .host
            .sql("UPDATE runs SET parent = 'r5001' WHERE run = 'r25999'");
        server.host.sql("INSERT INTO labels SELECT tenant, run, 'tier', business_key FROM runs WHERE run <> 'top'");
        for (query, sql) in [
            ("status=failed&limit=7", "status = 'failed'"),
            ("status=halted", "status = 'halted'"),
            ("workflow=rare&limit=3", "workflow = 'rare'"),
            (
                "workflow=rare&status=snoozed",
                "workflow = 'rare' AND status = 'snoozed'",
            ),
            ("wait=pause", "waiting_for LIKE '%pause%'"),
            ("wait=event", "run = 'r77'"),
            ("key=k7&limit=9", "business_key = 'k7'"),
            (
                "key=common&status=snoozed&limit=997",
                "business_key = 'common' AND status = 'snoozed'",
            ),
            ("label=tier%3Dk7", "business_key = 'k7'"),
            ("label=tier&workflow=rare", "workflow = 'rare'"),
            (
                "parent=top&status=failed",
                "parent = 'top' AND status = 'failed'",
            ),
            ("parent=r5001", "parent = 'r5001'"),
            ("ancestor=top&status=failed", "status = 'failed'"),
            (
                "ancestor=r1&key=k499",
                "parent IN ('r1', 'r5001') AND business_key = 'k499'",
            ),
            ("prefix=r777", "run LIKE 'r777%'"),
            (
                "prefix=r1&status=failed",
                "run LIKE 'r1%' AND status = 'failed'",
            ),
        ] {
            let expected =
                format!("SELECT run FROM runs WHERE {sql} ORDER BY started_at DESC, run DESC");
            let expected = server.host.sql(&expected).concat();
            assert_eq!(expected.is_empty(), query == "status=halted", "{query}");
            assert_eq!(search(&server, query).0, expected, "{query}");
        }
        assert_eq!(
            search(&server, "note=last"),
            (vec![format!("r{COPIES}")], 2)
        );
        for rare in ["status=halted", "wait=event"] {
            assert_eq!(search(&server, rare).1, 1, "{rare}");
        }
        assert_counts_are_exact(&server);
        let matched = |filter| {
            server
                .post("actions/cancel", json!({"filter": filter, "dry_run": true}))
                .ok()["matched"]
                .take()
        };
        let live = search(&server, "workflow=rare&wait=signal").0.len()
            + search(&server, "workflow=rare&wait=pause").0.len();
        assert_eq!(matched(json!({"workflow": "rare"})), live);
        assert_eq!(matched(json!({"note": "last"})), 1);
    }
}

#[test]
fn counts_follow_every_change_of_a_run() {
    for mut server in Server::both() {
        for (id, script) in [
            ("woken", json!([{"pause": "90m"}, {"signal": "go"}])),
            ("halted", json!([{"pause": "90m"}])),
            ("cancelled", json!([{"pause": "150m"}])),
            ("failed", json!([{"fail": "no"}])),
        ] {
            server.start(id, script);
            server.until(id, "has run", |run| run["status"] != "running");
        }
        assert_eq!(
            each(&server.get("counts/wake-ups?steps=4"), "runs"),
            json!([0, 2, 1, 0])
        );
        assert_counts_are_exact(&server);
        for (id, action) in [
            ("woken", "wake"),
            ("halted", "halt"),
            ("cancelled", "cancel"),
            ("failed", "retry-from-start"),
        ] {
            server.act(id, action);
        }
        server.parked("woken", "signal go");
        for id in ["cancelled", "failed"] {
            server.get(&format!("runs/{id}?wait=300"));
        }
        assert_counts_are_exact(&server);
        server.take_process().kill();
        let server = Server::on(server.host.clone(), &["--keep=0s"]);
        wait_until("the ended runs and their tallies are gone", || {
            server.host.count("tallies") == 1
        });
        assert_counts_are_exact(&server);
        server
            .api("GET", "counts/wake-ups?steps=0")
            .refused(400, "invalid-input", "from 1 to 100");
    }
}
