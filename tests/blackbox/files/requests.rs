use serde_json::json;

use super::{run, start};
use crate::harness::*;

#[test]
fn c8_a_request_carries_users_text_as_text_and_its_response_keeps_its_types() {
    let file = "
steps:
  - id: put
    http:
      method: put
      url: '{{ input.base }}/orders/{{ input.id }}'
      query: {q: '{{ input.id }}', n: [1, 2], none: '{{ none }}'}
      headers: {Authorization: 'Bearer {{ secrets.token }}', X-Count: 007}
      json: {id: '{{ input.id }}', n: '{{ input.n }}', text: 'n={{ input.n }}', zip: 01234, ok: no, big: 1e3}
  - {id: gone, http: {url: '{{ input.base }}/gone', accept_status: 404}}
  - {http: '{{ input.base }}/gone', on_error: {set: {error: '{{ [error.code, error.retryable] }}'}}}
  - http: {url: '{{ input.base }}/', headers: {X-A: \"{{ 'a\\\\r\\\\nb: c' }}\"}}
    on_error: {return: ['{{ steps.put.body.n + 1 }}', '{{ steps.gone.body | length }}', '{{ vars.error }}', '{{ error.code }}']}";
    let mock = Mock::start(|request| match &request.path[..] {
        "/gone" => Reply {
            status: 404,
            ..Reply::ok("x".repeat(600_000))
        },
        _ => Reply {
            headers: vec![("content-type", "application/json".into())],
            ..Reply::ok(request.body.clone())
        },
    });
    let server = Server::sqlite();
    server.put("secrets/token", json!({"value": "swordfish"}));
    server.deploy_yaml("file", file);
    start(
        &server,
        "file",
        "file",
        json!({"base": mock.url(""), "id": "../a?b&c", "n": 9_007_199_254_740_993_u64}),
    );
    assert_eq!(
        server.result("file"),
        json!([
            9_007_199_254_740_994_u64,
            600_000,
            ["http-404", false],
            "invalid-input"
        ])
    );
    let requests = mock.requests();
    assert_eq!((requests.len(), &requests[0].method[..]), (3, "PUT"));
    assert_eq!(
        requests[0].path,
        "/orders/..%2Fa%3Fb%26c?n=1&n=2&q=..%2Fa%3Fb%26c"
    );
    assert_eq!(
        [
            &requests[0].headers["authorization"],
            &requests[0].headers["x-count"]
        ],
        ["Bearer swordfish", "007"]
    );
    let body = r#"{"big":1000.0,"id":"../a?b&c","n":9007199254740993,"ok":"no","text":"n=9007199254740993","zip":"01234"}"#;
    assert_eq!(requests[0].body, body);
}

#[test]
fn c8_a_request_needs_its_grant_and_is_not_doubled_after_a_kill() {
    let (host, mock) = (Host::sqlite(), Mock::echo());
    let file = format!(
        "steps: {{http: {{url: '{}', body: pay}}, retry: 5}}",
        mock.url("/")
    );
    run(&host, "denied", &file).fails("--allow-http");
    let call = mock.granted_to(&run(&host, "killed", &file));
    mock.hold();
    let process = call.spawn();
    mock.wait_for_requests(1);
    process.kill();
    call.fails("outcome unknown");
    assert_eq!(mock.requests().len(), 1);
}
