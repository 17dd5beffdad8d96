//! OpenTelemetry traces, as a collector gets them.

use serde_json::{Value, json};

use crate::harness::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";

fn exporting(host: Host, collector: &Mock, ratio: &str) -> Server {
    let endpoint = collector.url("/otlp/");
    Server::on(
        host,
        &[
            "--otlp-endpoint",
            &endpoint,
            "--otlp-protocol=http/json",
            "--trace-ratio",
            ratio,
        ],
    )
}

/// A server sends its last spans as it stops.
fn stop(server: &mut Server) -> String {
    let process = server.take_process();
    process.terminate();
    process.succeeds().stderr
}

fn spans(collector: &Mock) -> Vec<Value> {
    let mut spans = Vec::new();
    for request in collector.requests() {
        assert_eq!(request.path, "/otlp/v1/traces");
        assert!(!request.body.contains("private"), "{}", request.body);
        let body: Value = serde_json::from_str(&request.body).unwrap();
        let sent = &body["resourceSpans"][0];
        assert_eq!(attribute(&sent["resource"], "service.name"), "hibernal");
        spans.extend_from_slice(items(&sent["scopeSpans"][0]["spans"]));
    }
    spans
}

fn attribute<'a>(of: &'a Value, key: &str) -> &'a str {
    let found = items(&of["attributes"]).iter().find(|it| it["key"] == key);
    found.map_or("", |it| text(&it["value"]["stringValue"]))
}

fn start(server: &Server, id: &str, traceparent: &str, script: Value) {
    let start = json!({"workflow": "script", "id": id, "input": script});
    server
        .post("runs", start)
        .header("traceparent", traceparent)
        .gives(201);
}

#[test]
fn a_callers_trace_goes_on_across_a_park_a_restart_and_a_child() {
    for host in Host::both() {
        let (collector, mock) = (Mock::start(|_| Reply::ok("{}")), Mock::echo());
        let mut server = exporting(host, &collector, "0");
        let child = json!([{"http": mock.url("/private")}, {"fail": "private"}]);
        let script =
            json!([{"signal": "go"}, {"start": "script", "input": child}, {"child": "$last"}]);
        start(&server, "run", &format!("00-{TRACE}-{CALLER}-01"), script);
        server.parked("run", "signal go");
        stop(&mut server);
        server.start_again();
        server.signal("run", "go");
        let child = server.result("run")[1].take();
        stop(&mut server);

        let spans = spans(&collector);
        assert!(
            spans.iter().all(|span| span["traceId"] == TRACE),
            "{spans:?}"
        );
        let under = |parent: &Value, name: &str| {
            let found = spans
                .iter()
                .filter(|span| span["parentSpanId"] == *parent && span["name"] == name);
            let found = Vec::from_iter(found);
            assert!(!found.is_empty(), "no {name} under {parent} in {spans:#?}");
            found
        };
        let request = under(&json!(CALLER), "POST /v1/runs")[0];
        let run = under(&request["spanId"], "start script")[0];
        assert_eq!(attribute(run, "hibernal.waiting_for"), "signal");
        let resumes = under(&run["spanId"], "resume script");
        assert_eq!(
            attribute(resumes.last().unwrap(), "hibernal.status"),
            "succeeded"
        );
        let first = under(&run["spanId"], "start script")[0];
        assert_eq!(attribute(first, "hibernal.run"), child);
        assert_eq!(
            attribute(under(&first["spanId"], "GET")[0], "hibernal.origin"),
            mock.url("")
        );
        assert_eq!(
            under(&first["spanId"], "resume script").last().unwrap()["status"]["message"],
            "step-failed"
        );
    }
}

#[test]
fn a_trace_begins_here_unless_the_caller_has_one_or_declines() {
    let collector = Mock::start(|_| Reply::ok("{}"));
    let mut server = exporting(Host::sqlite(), &collector, "1");
    let script = json!([{"pause": "1ms"}]);
    start(
        &server,
        "declined",
        &format!("00-{TRACE}-{CALLER}-00"),
        script.clone(),
    );
    start(&server, "own", "not a traceparent", script);
    _ = ["declined", "own"].map(|id| server.result(id));
    stop(&mut server);

    let mut spans = spans(&collector);
    assert!(spans.iter().all(|span| span["traceId"] != TRACE));
    spans.retain(|span| !attribute(span, "hibernal.run").is_empty());
    assert_eq!(
        each(&json!(spans), "name"),
        json!(["start script", "resume script"])
    );
    assert_eq!(
        [&spans[1]["traceId"], &spans[1]["parentSpanId"]],
        [&spans[0]["traceId"], &spans[0]["spanId"]]
    );
}

#[test]
fn a_collector_that_refuses_is_logged_and_holds_up_no_run() {
    let collector = Mock::start(|_| Reply {
        status: 400,
        ..Reply::ok("")
    });
    let mut server = Server::on(Host::sqlite(), &["--otlp-endpoint", &collector.url("")]);
    server.start("run", json!([{"pause": "1ms"}]));
    server.result("run");
    assert_contains(&stop(&mut server), "the collector did not take some spans");
    assert_eq!(
        collector.requests()[0].headers["content-type"],
        "application/x-protobuf"
    );
    let serve = server.host.hibernal(&["serve", "--listen", &own_address()]);
    serve
        .arg("--otlp-endpoint=no URL")
        .fails("must be an http or https URL");
}
