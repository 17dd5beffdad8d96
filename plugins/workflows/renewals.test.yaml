# yaml-language-server: $schema=../../docs/scenarios.schema.json
scenarios:
  - name: each is renewed on its own date
    now: 2030-01-07 00:00
    http:
      - method: GET
        json:
          - {id: 1, date: 2030-02-06}
          - {id: 2, date: 2030-01-17}
      - method: PUT
    expect:
      result: {renewed: [1, 2]}
      took: 30d
      requests:
        - {url: "https://billing.example.com/renewals?state=new"}
        - {after: 10d, url: "*/renewals/2"}
        - {after: 30d, url: "*/renewals/1"}

  - name: one is too far away
    stop_after: 100d
    http: {json: [{id: 1, date: 2031-01-01}]}
    expect: {error: some renewals are more than 90 days away, took: 90d}
