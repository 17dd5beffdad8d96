use serde_json::json;

use crate::harness::*;

#[test]
fn c6_variables_are_read_set_swapped_and_waited_for() {
    for mut server in Server::both() {
        let swaps = json!([{"swap": "v", "value": 1}, {"swap": "v", "value": 2}, {"swap": "v", "value": 2, "expect": 999}]);
        server.start("run", json!([{"get": "v"}, {"steps": swaps}, {"change": "v"}, {"change": "v", "after": 0}, {"set": "v", "value": [4]}, {"get": "v"}]));
        server.parked("run", "variable v");
        server.crash();
        let version = server.get("variables/v")["version"].take();
        server
            .api("PUT", "variables/v")
            .json(json!({"value": 9, "if_version": 0}))
            .refused(409, "conflict", "has version");
        let set = server.put("variables/v", json!({"value": 3, "if_version": version}));
        let result = server.result("run");
        assert_eq!(
            (&result[0], &result[1]),
            (&json!(null), &json!([true, false, false]))
        );
        assert_eq!(
            [&result[2]["data"], &result[3]["data"]],
            [&json!({"value": 3, "version": set["version"]}); 2]
        );
        assert_eq!(result[5], json!([[4], result[4]]));
    }
}

#[test]
fn c6_compare_and_set_loses_no_update_under_contention_or_a_crash() {
    for mut server in Server::both() {
        let ids = ["a", "b", "c", "d"];
        ids.iter().for_each(|id| {
            server.start(id, json!([{"repeat": 15, "each": {"increment": "count"}}]))
        });
        server.crash();
        ids.iter().for_each(|id| _ = server.result(id));
        assert_eq!(server.get("variables/count")["value"], 60);
        assert_eq!(server.host.count("questions"), 0);
    }
}

#[test]
fn a_secret_reaches_runs_and_is_neither_listed_nor_stored_in_clear() {
    let server = Server::sqlite();
    server.put("secrets/api", json!({"value": "swordfish-1234"}));
    assert_eq!(
        server.get("secrets"),
        json!({"items": ["api"], "next": null})
    );
    for file in ["hibernal.db", "hibernal.db-wal"] {
        let bytes = std::fs::read(server.host.data().join(file)).unwrap();
        assert!(!bytes.windows(9).any(|window| window == b"swordfish"));
    }
    server.start(
        "run",
        json!([{"secret_reversed": "api"}, {"secret": "other"}]),
    );
    let result = server.result("run");
    assert_eq!(
        [&result[0], &result[1]["error"]],
        ["4321-hsifdrows", "not-found"]
    );
}
