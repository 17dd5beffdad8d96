//! What a park writes. `tests/benches/files.rs` measures the time.

use serde_json::json;

use super::{begin, run, start};
use crate::harness::*;

/// The bytes that each park wrote.
fn saved(server: &Server, id: &str) -> Vec<usize> {
    let timeline = server.timeline(id);
    let bytes = timeline
        .lines()
        .filter_map(|line| line.split_once("; saved ")?.1.strip_suffix(" bytes"));
    bytes.map(|bytes| bytes.parse().unwrap()).collect()
}

#[test]
fn a_park_writes_neither_the_list_nor_earlier_outputs_again() {
    let server = Server::on(Host::sqlite(), &["--keep-warm=0s"]);
    let most = |name: &str, outputs: usize, items: usize| {
        let earlier = (0..outputs).map(|n| {
            format!(
                "  - {{id: s{n}, set: {{v: \"{{{{ 'x' * {} }}}}\"}}}}\n",
                n * 7
            )
        });
        let each = "  - wait: {signal: go}\n  - for_each: input.list\n    do: [{wait: '{{ input.pause }}'}, {if: loop.index == 20, return: '{{ steps | length }}'}]";
        server.deploy_yaml(
            name,
            &format!("steps:\n{}{each}", String::from_iter(earlier)),
        );
        start(
            &server,
            name,
            name,
            json!({"pause": "0s", "list": Vec::from_iter(0..items)}),
        );
        server.signal(name, "go");
        assert_eq!(server.result(name), outputs);
        saved(&server, name)
            .into_iter()
            .rev()
            .take(19)
            .max()
            .unwrap()
    };
    let (few, many) = (most("few", 10, 2000), most("many", 500, 100_000));
    assert!(
        many < 1500 && many < few + 500,
        "{few} bytes grew to {many}"
    );
}

#[test]
fn what_a_loop_has_finished_with_is_deleted() {
    let file = "
steps:
  - for_each: range(30)
    concurrency: 3
    do:
      - {id: wide, set: {a: {x: \"{{ 'x' * 5000 }}\", y: '{{ item }}'}}}
      - {call: sub, with: '{{ steps.wide }}', on_error: []}
  - {for_each: range(9000), do: [{wait: 0s}, {fail: \"{{ 'x' * 500 }}\"}], on_error: {set: {a: 0}}}
  - wait: {signal: never}
subroutines:
  sub: [{wait: 0s}, {if: args.a.y is odd, fail: odd}]";
    for server in Server::both() {
        begin(&server, "file", file);
        assert!(integer(&server.parked("file", "signal never")["snapshot_bytes"]) < 1000);
        assert_eq!(server.host.count("pieces"), 0);
    }
}

/// Values of every size go to variables, outputs and a loop's results, with restores in between.
#[test]
fn values_come_back_whatever_their_size_and_wherever_they_are_kept() {
    let mut seed = 1_usize;
    let mut draw = |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % below
    };
    let value = |_| {
        let length = [0, 10, 200, 260, 3000, 6000][draw(6)] + draw(9);
        json!({"n": draw(12), "in": {"text": "é\n ".repeat(length / 5), "list": [length, null, 0.5]}})
    };
    let list = Vec::from_iter((0..120).map(value));
    let sets = (0..12)
        .map(|n| format!("      - {{if: item.n == {n}, set: {{v{n}: '{{{{ item }}}}'}}}}\n"));
    let file = format!(
        "steps:\n  - id: all\n    for_each: input.list\n    collect: '{{{{ steps.copy.it }}}}'\n    do:\n      - {{id: copy, set: {{it: '{{{{ item }}}}'}}}}\n{}      - {{if: loop.index is odd, wait: 1s}}\nresult: ['{{{{ steps.all }}}}', '{{{{ vars }}}}']",
        String::from_iter(sets)
    );
    let mut variables = json!({"it": list.last()});
    list.iter()
        .for_each(|item| variables[format!("v{}", item["n"])] = item.clone());
    let host = Host::sqlite();
    let input = super::write(&host, "input.json", json!({"list": list}).to_string());
    let result = run(&host, "file", &file)
        .input(format!("@{}", input.display()))
        .json();
    assert!(result == json!([list, variables]));
}
