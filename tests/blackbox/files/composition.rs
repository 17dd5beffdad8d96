use serde_json::{Value, json};

use super::{begin, run, start, write};
use crate::harness::*;

#[test]
fn c1_c2_c3_waits_work_in_conditions_loops_and_subroutines() {
    let file = "
steps:
  - {id: first, name: The first, set: {log: [], n: 0, big: \"{{ 'x' * 9000 }}\"}}
  - id: items
    for_each: input
    as: word
    concurrency: 2
    do:
      - wait: '{{ 9 - loop.index * 2 }}h'
      - set: {log: '{{ vars.log + [word] }}'}
    collect: '{{ [word, loop.index0, loop.first, loop.last, loop.length] }}'
  - while: vars.n < 3
    do:
      - {id: next, call: add, with: {to: '{{ vars.n }}'}}
      - set: {n: '{{ steps.next }}'}
  - if: vars.n == 4
    then: {fail: it went too far}
    else: [{wait: 1d}, {id: last, set: {done: true}}]
result: ['{{ steps.items }}', '{{ vars.log }}', '{{ vars.n }}', '{{ steps.first.big | length }}', '{{ steps.last }}']
subroutines:
  add:
    - for_each: range(5)
      do: [{wait: 1m}, {if: item == 1, return: '{{ args.to + item }}'}]";
    for host in Host::both() {
        let items = json!([
            ["a", 0, true, false, 3],
            ["b", 1, false, false, 3],
            ["c", 2, false, true, 3]
        ]);
        let result = run(&host, "file", file)
            .input(json!(["a", "b", "c"]))
            .json();
        assert_eq!(
            result,
            json!([items, ["b", "a", "c"], 3, 9000, {"done": true}])
        );
    }
}

#[test]
fn c2_a_parallel_branch_a_synchronous_child_and_a_polled_record_wait_across_a_kill() {
    let inner = "steps:\n  - {id: it, run: script, with: [{event: '{{ input }}'}]}\nresult: '{{ steps.it[0].data }}'";
    for mut server in Server::both() {
        let mock = Mock::start(|_| Reply::ok(r#"[{"id": "a"}, {"id": "b"}]"#));
        server.deploy_yaml("inner", inner);
        let file = "
steps:
  - parallel:
      - [{id: own, wait: {event: own}}, {wait: 1ms}]
      - {id: child, run: inner, with: 'for-{{ input.id }}'}
result: ['{{ input.id }}', '{{ steps.own.data }}', '{{ steps.child }}']";
        server.deploy_yaml(
            "polled",
            &format!(
                "trigger:\n  poll: {{url: '{}', every: 1s, id: record.id}}{file}",
                mock.url("/rows")
            ),
        );
        wait_until("all six are parked", || {
            server.list("status=waiting").len() == 6
        });
        let at_steps = || each(&server.get("workflows/polled/graph")["steps"], "runs");
        assert_eq!(at_steps(), json!([0, 2, 0, 2]));
        server.crash();
        server.publish("own", None, json!(1));
        wait_until("only the children are awaited", || {
            each(&server.get("workflows/polled/graph")["steps"], "runs") == json!([0, 0, 0, 2])
        });
        server.crash();
        server.publish("for-a", None, json!(2));
        server.publish("for-b", None, json!(3));
        let mut results = Vec::from_iter(
            server
                .list("workflow=polled")
                .iter()
                .map(|run| server.result(text(&run["id"]))),
        );
        results.sort_by_key(Value::to_string);
        assert_eq!(results, [json!(["a", 1, 2]), json!(["b", 1, 3])]);
    }
}

#[test]
fn c2_run_finds_a_plugin_by_its_path_and_goes_on_after_a_kill() {
    let host = Host::sqlite();
    let file = format!(
        "plugins: {{script: '{}'}}\nsteps:\n  - {{id: it, run: script, with: [{{event: go}}]}}\nresult: '{{{{ steps.it[0].data }}}}'",
        guests::script().display()
    );
    let run = host.run("file", &write(&host, "file.yaml", file));
    run.killed_when_parked("child");
    host.hibernal(&["event", "go", "--payload", "7"]).succeeds();
    assert_eq!(run.json(), 7);
}

#[test]
fn c4_children_are_waited_for_alone_or_as_a_group() {
    let file = "
steps:
  - for_each: [3, 1, 2]
    do: {start: script, with: [{pause: '{{ item }}ms'}], group: all}
  - {id: slow, start: script, with: [{signal: go}], group: slow}
  - {id: all, wait: {children: all}}
  - {id: late, wait: {children: slow, timeout: 5ms, default: late}}
  - signal: {run: '{{ steps.slow.id }}', name: go, data: 7}
  - {id: one, wait: {child: '{{ steps.slow.id }}'}}
  - {run: script, with: [{signal: never}], timeout: 20ms, on_timeout: {set: {gave_up: true}}}
result: [\"{{ steps.all.data | map(attribute='status') }}\", '{{ steps.late.data }}', '{{ steps.one.data[0].data }}', '{{ vars.gave_up }}']";
    for server in Server::both() {
        begin(&server, "file", file);
        assert_eq!(
            server.result("file"),
            json!([["succeeded", "succeeded", "succeeded"], "late", 7, true])
        );
        wait_until("the child that timed out ends", || {
            server.list("status=failed").len() == 1
        });
    }
}

#[test]
fn c5_a_step_a_plugin_and_a_run_are_tried_again_after_a_retryable_failure() {
    let host = Host::sqlite();
    write(
        &host,
        "flaky.yaml",
        "steps: {fail: {message: not now, retryable: '{{ input }}'}}",
    );
    let file = "
plugins: {flaky: flaky.yaml}
retry: {attempts: 2, delay: 1d}
steps:
  - id: attempts
    for_each: [true, false]
    do:
      - run: flaky
        with: '{{ item }}'
        retry: {attempts: 4, backoff: linear, delay: 1h, max_delay: 150m, jitter: 0}
        on_error: {set: {error: '{{ error }}'}}
    collect: '{{ [vars.error.attempts, vars.error.code] }}'
  - {if: run.attempt == 1, fail: {message: once more, retryable: yes}}
result: '{{ steps.attempts }}'";
    let finished = run(&host, "file", file).succeeds();
    assert_eq!(
        finished.json(),
        json!([[4, "child-failed"], [1, "child-failed"]])
    );
    for delay in ["(in 1h)", "(in 2h)", "(in 2h30m)"] {
        assert_eq!(
            finished
                .stderr
                .replace("2h 30m", "2h30m")
                .matches(delay)
                .count(),
            2,
            "{}",
            finished.stderr
        );
    }
}

#[test]
fn c6_compare_and_set_from_branches_loses_no_update() {
    let file = "
steps:
  - parallel:
      - {id: change, wait: {variable: count}}
      - for_each: range(8)
        concurrency: 4
        do:
          do:
            - {id: old, get_variable: count}
            - {id: swap, set_variable: {name: count, value: '{{ (steps.old.value or 0) + 1 }}', if_version: '{{ steps.old.version }}'}}
          until: steps.swap.set
  - {id: count, get_variable: count}
result: ['{{ steps.count.value }}', '{{ steps.change.data.value }}']";
    for server in Server::both() {
        begin(&server, "file", file);
        assert_eq!(server.result("file"), json!([8, 1]));
    }
}

#[test]
fn c7_every_trigger_starts_a_file() {
    let file = "
trigger:
  webhook:
  schedule: {cron: '* * * * * *', zone: Asia/Tokyo}
  event: {name: order, filter: event.total > 10}
  variable: rate
steps: {wait: 1ms}
result: '{{ input }}'";
    let server = Server::sqlite();
    let hook = server.deploy_yaml("file", file)["webhook_url"].take();
    Web::post(text(&hook), json!(7)).ok();
    begin(
        &server,
        "source",
        "steps:\n  - emit: {name: order, data: {total: 11}}\n  - set_variable: {name: rate, value: 1.5}",
    );
    wait_until("each has started one", || {
        let inputs = Vec::from_iter(
            server
                .list("workflow=file")
                .iter()
                .map(|run| server.result(text(&run["id"]))),
        );
        ["body", "scheduled_at", "total", "version"]
            .iter()
            .all(|field| inputs.iter().any(|it| it.get(field).is_some()))
    });
}

#[test]
fn a_run_keeps_its_file_and_takes_each_plugins_newest_version_until_it_hands_over() {
    let server = Server::sqlite();
    server.deploy_yaml("plugin", "steps: {return: old}");
    begin(
        &server,
        "file",
        "steps:\n  - status: waiting for go\n  - wait: {signal: go}\n  - {id: it, run: plugin}\n  - handover: '{{ steps.it }}'",
    );
    assert_eq!(server.parked("file", "signal go")["note"], "waiting for go");
    server.deploy_yaml("plugin", "steps: {return: new}");
    server.deploy_yaml("file", "steps: {return: 'handed {{ input }}'}");
    server.signal("file", "go");
    assert_eq!(server.result("file"), "handed new");
}

#[test]
fn a_branch_that_never_waits_starves_no_other_and_a_failure_drops_them_all() {
    let file = "
steps:
  - set: {stop: false}
  - parallel:
      - {while: not vars.stop, do: {set: {spun: true}}}
      - [{wait: {signal: stop}}, {set: {stop: true}}]
  - parallel:
      - wait: {signal: kept}
      - [{wait: 1ms}, {fail: boom}]
    on_error: {log: '{{ error.message }} in {{ error.step }}', level: warn}
  - {id: kept, wait: {signal: kept}}
result: '{{ steps.kept.data }}'";
    let server = Server::sqlite();
    server.deploy_yaml("file", file);
    start(&server, "file", "file", json!(null));
    server.signal("file", "stop");
    server.until("file", "is past the failure", |run| {
        run["waiting_for"][0]["step"] == "kept"
    });
    server
        .post("runs/file/signals", json!({"name": "kept", "payload": 7}))
        .ok();
    assert_eq!(server.result("file"), 7);
}

#[test]
fn o8_the_graph_shows_both_paths_of_a_wait_and_what_follows_them() {
    let file = "
steps:
  - {id: paid, name: Paid?, wait: {event: paid, timeout: 24h}, on_timeout: {id: remind, log: late}}
  - {id: done, log: done}";
    let server = Server::sqlite();
    begin(&server, "file", file);
    server.parked("file", "event paid");
    let graph = server.get("workflows/file/graph");
    let paid = json!({
        "id": "paid", "name": "Paid?", "kind": "wait", "summary": "event paid, timeout 24h", "line": 3,
        "parent": null, "within": "steps", "can_time_out": true, "runs": 1,
    });
    assert_eq!(
        (&graph["steps"][0], &graph["steps"][1]["within"]),
        (&paid, &json!("on_timeout"))
    );
    let edges = Value::from_iter(
        items(&graph["edges"])
            .iter()
            .map(|it| json!([it["from"], it["label"], it["to"]])),
    );
    let expected = json!([
        [null, "next", "paid"],
        ["paid", "timeout", "remind"],
        ["paid", "matched", "done"],
        ["remind", "next", "done"],
        ["done", "next", null]
    ]);
    assert_eq!(edges, expected);
    server.act("file", "halt");
    assert_eq!(server.get("workflows/file/graph")["steps"][0]["runs"], 0);
    assert_eq!(server.get("workflows/script/graph")["steps"], json!([]));
}
