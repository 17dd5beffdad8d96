# yaml-language-server: $schema=../../docs/scenarios.schema.json
scenarios:
  - name: the second attempt works
    input: {order: 42}
    http:
      - {error: refused, times: 1}
      - {status: 201, json: {placed: true}}
    expect:
      result: {placed: true}
      took: 54s..1m
      mail: []

  - name: the third failure raises the alert
    input: {order: 42}
    http: {status: 503, body: closed for stocktaking}
    expect:
      error: "*status 503: closed for stocktaking"
      path: [submit, submit, submit, submit/error, alert]
      requests:
        - {after: 0s, headers: {Idempotency-Key: "*-*"}}
        - {after: 54s..1m}
        - {after: 162s..3m}
      mail:
        - {subject: Order 42 was not placed, text: "After 3 attempts: *"}

  - name: a refusal is not retried
    input: {order: 42}
    http: {status: 422}
    expect: {error: "*422", took: 0s}
