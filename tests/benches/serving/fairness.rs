use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Server, Web, guests, integer, text, wait_until};
use crate::measure::{Samples, now_micros, row};

const QUEUED: usize = 100_000;
const WAKES: usize = 500;

pub fn beside_a_spinning_tenant() {
    let server = Server::sqlite();
    let tenant = server.post("tenants", json!({"name": "spinner"})).ok();
    let api = |method: &str, path: &str| {
        Web::new(method, &format!("{}/v1/{path}", server.url)).header(
            "authorization",
            &format!("Bearer {}", text(&tenant["token"])),
        )
    };
    let start = |script: Value| {
        api("POST", "runs")
            .json(json!({"workflow": "script", "input": script}))
            .ok()
    };
    api("PUT", "workflows/script?allow_start=script")
        .body(guests::script_with(""))
        .ok();
    // They are all made first, since its own spinning would keep the tenant from starting the rest.
    for _ in 0..QUEUED / 5000 {
        start(
            json!([{"repeat": 5000, "each": {"start": "script", "input": [{"pause": "1d"}, {"spin": null}]}}]),
        );
    }
    wait_until("all have parked", || {
        sleep(Duration::from_secs(1));
        server.host.count("runs WHERE status = 'snoozed'") == QUEUED as i64
    });
    api("POST", "actions/wake").json(json!({"filter": {}})).ok();

    let (began, cpu) = (now_micros(), server.process().cpu_time());
    let delays = Samples::new((0..WAKES).map(|number| {
        let id = format!("r{number}");
        server.start(&id, json!([{"signal": "go"}, {"now_us": null}]));
        server.parked(&id, "signal go");
        sleep(Duration::from_millis(10));
        let sent = now_micros();
        server.signal(&id, "go");
        integer(&server.result(&id)[1]) - sent
    }));
    let cores =
        (server.process().cpu_time() - cpu).as_micros() as f64 / (now_micros() - began) as f64;
    let queued = server
        .host
        .count(&format!("runs WHERE wake_at <= {}", now_micros()));
    let detail = format!(
        "p50 {:.2} ms; {cores:.1} cores busy, {queued} runs still queued",
        delays.millis(50)
    );
    row(
        "Signal to resumed step beside a tenant that spins, p99",
        delays.millis(99),
        50.0,
        "ms",
        &detail,
    );
}
