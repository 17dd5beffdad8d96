# yaml-language-server: $schema=../../docs/scenarios.schema.json
scenarios:
  - name: done at the third look
    input: {report: sales}
    http:
      - &start {method: POST, json: {id: e 1}}
      - {json: {state: running}, times: 2}
      - {json: {state: done, url: "https://reports.example.com/e1.csv"}}
    expect:
      result: https://reports.example.com/e1.csv
      requests:
        - {after: 0s, json: {report: sales}}
        - {after: 10s, url: "https://reports.example.com/exports/e%201"}
        - {after: 30s}
        - {after: 70s}

  - name: the job fails
    input: {report: sales}
    http: [*start, {json: {state: failed}}]
    expect: {error: the export failed}

  - name: the job never ends
    input: {report: sales}
    http: [*start, {json: {state: running}}]
    expect: {error: the run passed its deadline*, took: 1d}
