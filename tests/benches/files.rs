//! Measures a workflow file's `for_each` with a wait in each item, and prints Markdown.
//!
//! A server runs the loop over a list in the run's input, once keeping the instance warm and once
//! restoring it at every park. Each wait is `0s`, which is committed like any other. The time is the
//! run's, from its start to its end. The bytes are those that the timeline gives for the run's last
//! 10,000 parks or so. Before the loop, the larger run also makes 200 outputs of up to 20 KB that its
//! result reads. `HIBERNAL_BENCH_ITEMS` is the length of the shorter list, and an argument picks
//! `warm` or `restored`.

#[expect(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "the tests use the rest"
)]
#[path = "../blackbox/harness/mod.rs"]
mod harness;

use std::time::Instant;

use serde_json::json;

use self::harness::{Host, Server};

/// Gives the seconds, and the bytes of each park after the one that stored the list.
fn measure(keep_warm: &str, items: usize, outputs: usize) -> (f64, Vec<usize>) {
    let server = Server::on(Host::sqlite(), &[keep_warm]);
    let earlier = (0..outputs).map(|n| {
        format!(
            "  - {{id: s{n}, set: {{v: \"{{{{ 'x' * {} }}}}\"}}}}\n",
            n * 100
        )
    });
    let each = "  - id: all\n    for_each: input.list\n    do: {wait: '{{ input.pause }}'}\n    collect: '{{ item }}'\n";
    server.deploy_yaml(
        "each",
        &format!(
            "steps:\n{}{each}result: '{{{{ [steps.all | length, steps | length] }}}}'",
            String::from_iter(earlier)
        ),
    );
    let (input, began) = (
        json!({"pause": "0s", "list": Vec::from_iter(0..items)}),
        Instant::now(),
    );
    server
        .post(
            "runs",
            json!({"workflow": "each", "id": "run", "input": input}),
        )
        .gives(201);
    let result = loop {
        let mut run = server.get("runs/run?wait=300");
        if !["running", "snoozed"].contains(&harness::text(&run["status"])) {
            break run["result"].take();
        }
    };
    let seconds = began.elapsed().as_secs_f64();
    assert_eq!(result, json!([items, outputs + 1]));
    let timeline = server
        .host
        .hibernal(&["runs", "logs", "run"])
        .succeeds()
        .stdout;
    let parks = timeline
        .lines()
        .filter(|line| line.contains("pause until"))
        .skip(1);
    let mut bytes = Vec::from_iter(parks.filter_map(|line| {
        line.split_once("; saved ")?
            .1
            .strip_suffix(" bytes")?
            .parse()
            .ok()
    }));
    bytes.sort_unstable();
    (seconds, bytes)
}

fn main() {
    let names = Vec::from_iter(std::env::args().skip(1).filter(|arg| !arg.starts_with('-')));
    let few = std::env::var("HIBERNAL_BENCH_ITEMS").map_or(10_000, |items| items.parse().unwrap());
    println!("| Measure | Figure | Target | Detail |\n|---|--:|---|---|");
    for (name, keep_warm) in [("warm", "--keep-warm=60s"), ("restored", "--keep-warm=0s")] {
        if !names.is_empty() && !names.iter().any(|picked| picked == name) {
            continue;
        }
        let many = 10 * few;
        let ((short, small), (long, large)) =
            (measure(keep_warm, few, 0), measure(keep_warm, many, 200));
        println!(
            "| For-each over {many} items against {few}, {name} | {:.1}× | ≤ 12× | {long:.2} s and {short:.2} s |",
            long / short
        );
        let describe = |bytes: &[usize]| {
            format!(
                "median {}, most {}",
                bytes[bytes.len() / 2],
                bytes[bytes.len() - 1]
            )
        };
        println!(
            "| Bytes per park, {name} | {} | no growth | {} with {many} items and 200 earlier outputs; {} with {few} and none |",
            large[large.len() / 2],
            describe(&large),
            describe(&small),
        );
    }
}
