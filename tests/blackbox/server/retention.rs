use serde_json::json;

use crate::harness::*;

#[test]
fn f14_retention_takes_what_is_finished_and_leaves_all_that_a_parked_run_needs() {
    for host in Host::both() {
        let mut server = Server::on(host, &["--keep", "200ms"]);
        let version = |name: &str| format!("# {name} {}", server.url);
        server.publish("unclaimed", None, json!(null));
        server.deploy("w", &version("unused"));
        server.deploy("w", &version("in use"));
        let script = json!([{"start": "script", "input": 5}, {"signal": "go"}, {"signal": "early"}, {"event": "kept"}, {"child": "$last"}]);
        server.start_keyed("w", "old", "k", script);
        server.parked("old", "signal go");
        server.deploy("w", &version("newest"));
        server.signal("old", "early");
        server.publish("kept", Some("k"), json!("still here"));
        server.start("finished", json!([{"mint": "l"}, {"log": "x"}]));

        wait_until("the finished run goes", || {
            server.api("GET", "runs/finished").send().status == 404
        });
        wait_until("the rest goes", || {
            ["events", "programs"].map(|table| server.host.count(table)) == [1, 3]
        });
        assert_eq!(
            ["links", "labels", "journal WHERE run = 'finished'"]
                .map(|table| server.host.count(table)),
            [0; 3]
        );
        server.crash();
        // The result must be read before it goes too.
        let result = std::thread::scope(|scope| {
            let waiting = scope.spawn(|| server.result("old"));
            server.signal("old", "go");
            waiting.join().unwrap()
        });
        assert_eq!(
            (&result[3]["data"], &result[4]["data"]),
            (&json!("still here"), &json!(5))
        );
        wait_until("all goes", || {
            ["runs", "events", "inputs", "programs"].map(|table| server.host.count(table))
                == [0, 0, 0, 2]
        });
    }
}
