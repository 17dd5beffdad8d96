//! Measures each call that the console and the lists make, with many runs stored, and prints Markdown.
//! Usage: `cargo bench --bench listing -- [RUNS]`. The default is 1,000,000. It measures PostgreSQL too
//! if `HIBERNAL_TEST_POSTGRES` is set.
//!
//! The runs are SQL copies of three real ones: 45% waiting in one workflow file, and 45% snoozed and 10% ended in ten components,
//! started evenly over 30 days and due evenly over the next 30. Rare matches are the oldest runs, or are
//! spread thinly. Each call is made over HTTP on a new connection, once unmeasured and then nine times. A search that
//! stops early is followed to its first 50 matches or its end, and its figure is its slowest call.

#[expect(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "the tests use the rest"
)]
#[path = "../blackbox/harness/mod.rs"]
mod harness;

use std::time::Instant;

use serde_json::{Value, json};

use self::harness::{Host, Server, Web, items};

const MONTH_MICROS: usize = 30 * 24 * 3_600_000_000;

fn fill(server: &mut Server, runs: usize) {
    let approval = json!([{"mint": "ok", "approver": "ada"}, {"resume": "ok", "timeout": "31d"}]);
    let originals = [
        ("snoozed", json!([{"pause": "31d"}]), runs * 45 / 100),
        ("waiting", Value::Null, runs * 45 / 100),
        ("succeeded", json!([]), runs / 10),
        ("asking", approval, 0),
    ];
    let file = "steps:\n- wait: {event: paid, timeout: 31d}\n";
    server.api("PUT", "workflows/file").body(file).ok();
    for (id, script, _) in &originals {
        let workflow = if script.is_null() { "file" } else { "script" };
        server
            .post(
                "runs",
                json!({"workflow": workflow, "id": id, "input": script}),
            )
            .ok();
        server.until(id, "has run", |run| run["status"] != "running");
    }
    server.take_process().kill();
    for (id, _, count) in originals.iter().filter(|original| original.2 > 0) {
        let step = MONTH_MICROS / count;
        server.host.copy_run(id, *count, &[
            ("run", format!("'{id}-' || n")),
            ("started_at", format!("started_at - {MONTH_MICROS} + n * {step}")),
            ("wake_at", format!("wake_at - n * 7919 % {count} * {step}")),
            ("workflow", "CASE WHEN n % 20000 = 3 THEN 'rare' WHEN n % 10 = 0 OR workflow = 'file' THEN workflow ELSE 'flow-' || (n % 10) END".into()),
            ("status", "CASE WHEN ended_at IS NOT NULL AND n % 1000 = 1 THEN 'failed' ELSE status END".into()),
            ("business_key", "CASE WHEN n % 3 = 0 THEN 'common' ELSE 'key-' || n END".into()),
            ("note", "CASE WHEN n = 1 THEN 'needle' END".into()),
            ("parent", "CASE WHEN n % 10 = 5 THEN 'waiting' END".into()),
            ("root", "CASE WHEN n % 10 = 5 THEN 'waiting' END".into()),
        ]);
    }
    server.host.sql("INSERT INTO labels SELECT tenant, run, 'order', business_key FROM runs WHERE parent IS NOT NULL");
    if server.host.postgres_url().is_some() {
        server.host.sql("VACUUM ANALYZE");
    }
    server.start_again();
    for number in 0..200 {
        server.start(&format!("asking-{number}"), originals[3].1.clone());
    }
    server.parked("asking-199", "link");
}

/// The median, in milliseconds, and the answer.
fn time(call: impl Fn() -> Web) -> (f64, Value) {
    let answer = call().ok();
    let mut millis = [(); 9].map(|()| {
        let (call, start) = (call(), Instant::now());
        call.gives(200);
        start.elapsed().as_secs_f64() * 1e3
    });
    millis.sort_by(f64::total_cmp);
    (millis[4], answer)
}

fn row(database: &str, call: &str, millis: f64, detail: &str) {
    let verdict = if millis <= 100.0 { "" } else { ", **missed**" };
    println!("| `{call}`, {database} | {millis:.1} ms | ≤ 100 ms{verdict} | {detail} |");
}

fn measure(mut server: Server, runs: usize) {
    fill(&mut server, runs);
    let database = server
        .host
        .postgres_url()
        .map_or("SQLite", |_| "PostgreSQL");
    for route in [
        "me",
        "counts",
        "counts?workflow=script",
        "counts/hourly",
        "counts/hourly?hours=720",
        "counts/wake-ups",
        "counts/wake-ups?minutes=1440&steps=30",
        "runs?limit=1000",
        "runs/waiting",
        "runs/snoozed/stack",
        "runs/waiting/timeline",
        "workflows",
        "workflows/script",
        "workflows/file/graph",
        "inbox?limit=50",
        "tenant",
        "tenants",
        "tokens",
        "secrets",
        "audit",
    ] {
        row(database, route, time(|| server.api("GET", route)).0, "");
    }
    for filter in [
        "",
        "status=snoozed",
        "status=failed",
        "status=halted",
        "workflow=flow-3",
        "workflow=rare",
        "workflow=rare&status=succeeded",
        "wait=event",
        "wait=signal",
        "key=key-7",
        "key=common",
        "note=needle",
        "label=order%3Dkey-5",
        "label=order",
        "parent=waiting",
        "parent=snoozed",
        "ancestor=waiting",
        "prefix=snoozed-777",
        "prefix=snoozed",
    ] {
        let (mut cursor, mut found, mut calls) = (Some(String::new()), 0, Vec::new());
        while let Some(from) = cursor.filter(|_| found < 50) {
            let (millis, page) =
                time(|| server.api("GET", &format!("runs?limit={}&{filter}{from}", 50 - found)));
            found += items(&page["items"]).len();
            cursor = page["next"].as_str().map(|next| format!("&cursor={next}"));
            calls.push(millis);
        }
        let detail = format!(
            "{found} runs; {} calls take {:.0} ms",
            calls.len(),
            calls.iter().sum::<f64>()
        );
        row(
            database,
            &format!("runs?{filter}"),
            calls.into_iter().fold(0.0, f64::max),
            &detail,
        );
    }
    let count = json!({"filter": {"status": "snoozed"}, "dry_run": true});
    let (millis, acted) = time(|| server.post("actions/cancel", count.clone()));
    row(
        database,
        "actions/cancel",
        millis,
        &format!("a dry run that counts {}", acted["matched"]),
    );
}

fn main() {
    let runs = std::env::args()
        .find_map(|argument| argument.parse().ok())
        .unwrap_or(1_000_000);
    let databases = 1 + usize::from(std::env::var_os("HIBERNAL_TEST_POSTGRES").is_some());
    println!("| With {runs} runs | Figure | Target | Detail |\n|---|--:|---|---|");
    for host in Host::both().take(databases) {
        measure(Server::on(host, &["--keep=100d"]), runs);
    }
}
