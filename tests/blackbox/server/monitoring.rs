//! Health, metrics and the log.

use serde_json::{Value, json};

use crate::harness::*;

fn scrape(server: &Server) -> String {
    let answer = Web::new("GET", &format!("{}/metrics", server.url))
        .header("authorization", &format!("Bearer {}", server.token))
        .gives(200);
    assert_contains(
        answer.headers["content-type"].to_str().unwrap(),
        "openmetrics-text",
    );
    answer.text
}

fn value(metrics: &str, series: &str) -> Option<f64> {
    let prefix = format!("hibernal_{series} ");
    metrics
        .lines()
        .find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
}

#[test]
fn metrics_count_the_work_and_name_nothing_of_a_tenants() {
    for server in Server::both() {
        let (answering, holding) = (Mock::echo(), Mock::echo());
        holding.hold();
        server.start(
            "private-1",
            json!([{"pause": "1ms"}, {"http": answering.url("/private")}]),
        );
        server.start("private-2", json!([{"fail": "private"}]));
        server.start("private-3", json!([{"http": holding.url("/")}]));
        server.result("private-1");
        server.ended("private-2", "failed");
        holding.wait_for_requests(1);
        server.api("GET", "runs/private-4").gives(404);
        server.api("GET", "private").gives(404);
        server.api("PRIVATE", "runs").gives(405);

        wait_until("all slices are counted", || {
            value(&scrape(&server), "slice_seconds_count") >= Some(5.0)
        });
        let metrics = scrape(&server);
        for (series, expected) in [
            ("runs_begun_total", 3.0),
            (r#"runs_ended_total{status="succeeded"}"#, 1.0),
            (r#"runs_ended_total{status="failed"}"#, 1.0),
            (r#"slices_total{outcome="ended"}"#, 2.0),
            (r#"outbound_total{kind="http",outcome="answered"}"#, 1.0),
            (
                r#"http_requests_total{method="POST",route="/v1/runs",status="201"}"#,
                3.0,
            ),
            (
                r#"http_requests_total{method="GET",route="/v1/runs/{id}",status="404"}"#,
                1.0,
            ),
            (
                r#"http_request_seconds_bucket{le="+Inf",route="/v1/runs"}"#,
                4.0,
            ),
            ("outbox_pending", 1.0),
            ("runs_due", 0.0),
            ("nodes", 1.0),
            ("database_up", 1.0),
        ] {
            assert_eq!(
                value(&metrics, series),
                Some(expected),
                "{series} in\n{metrics}"
            );
        }
        assert!(value(&metrics, "writes_total") > Some(5.0));
        assert!(
            !metrics.to_lowercase().contains("private") && !metrics.contains("script"),
            "{metrics}"
        );
        let ask = || Web::new("GET", &format!("{}/metrics", server.url));
        ask().gives(401);
        let admin = server.post("tenants", json!({"name": "other"})).ok()["token"].take();
        ask()
            .header("authorization", &format!("Bearer {}", text(&admin)))
            .gives(403);
    }
}

#[test]
fn a_node_is_ready_only_while_its_database_answers() {
    for host in Host::both() {
        let address = own_address();
        let server = Server::on(host, &["--monitor-listen", &address]);
        let ask = |path: &str| Web::new("GET", &format!("http://{address}/{path}"));
        for base in [server.url.clone(), format!("http://{address}")] {
            for path in ["healthz", "readyz"] {
                assert_eq!(
                    Web::new("GET", &format!("{base}/{path}")).gives(200).text,
                    "ok\n"
                );
            }
        }
        ask("v1/runs").gives(404);

        server
            .host
            .sql("ALTER TABLE settings RENAME TO away; ALTER TABLE outbox RENAME TO gone");
        assert_contains(&ask("readyz").gives(503).text, "database");
        ask("healthz").gives(200);
        assert_eq!(
            value(&ask("metrics").gives(200).text, "database_up"),
            Some(0.0)
        );
        server
            .host
            .sql("ALTER TABLE away RENAME TO settings; ALTER TABLE gone RENAME TO outbox");
        ask("readyz").gives(200);
    }
}

#[test]
fn a_node_that_drains_is_not_ready() {
    let (address, holding) = (own_address(), Mock::echo());
    let mut server = Server::on(
        Host::sqlite(),
        &["--monitor-listen", &address, "--drain=10m"],
    );
    holding.hold();
    server.start("run", json!([{"http": holding.url("/")}]));
    holding.wait_for_requests(1);
    server.process().terminate();
    let status = |path: &str| {
        Web::new("GET", &format!("http://{address}/{path}"))
            .send()
            .status
    };
    wait_until("it is not ready", || status("readyz") == 503);
    assert_eq!(status("healthz"), 200);
    holding.release();
    server.take_process().succeeds();
}

#[test]
fn the_log_is_json_on_request_and_holds_no_token_or_payload() {
    let mut server = Server::on(Host::sqlite(), &["--log-format=json", "--log-level=debug"]);
    server.put("secrets/password", json!({"value": "private"}));
    server.start(
        "run",
        json!([{"mint": "link"}, {"resume": "link"}, {"log": "private"}, {"fail": "private"}]),
    );
    let link = server.label("run", "link");
    Web::post(&format!("{link}?private"), json!("private")).ok();
    server.ended("run", "failed");
    let process = server.take_process().says("a run failed");
    process.terminate();

    let log = process.succeeds().stderr;
    for secret in ["private", &server.token, link.rsplit('/').next().unwrap()] {
        assert!(!log.contains(secret), "{secret} is in:\n{log}");
    }
    let lines = Vec::from_iter(
        log.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    let failed = lines.iter().find(|line| line["level"] == "WARN").unwrap();
    assert_eq!(
        [&failed["run"], &failed["workflow"], &failed["code"]],
        ["run", "script", "step-failed"]
    );
    assert!(
        lines.iter().any(|line| line["route"] == "/r/{token}"),
        "{log}"
    );
}
