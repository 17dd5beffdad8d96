# yaml-language-server: $schema=../../docs/scenarios.schema.json
scenarios:
  - name: it does not sleep after the last
    input:
      contacts: [{name: Ada}, {name: Grace}, {name: Edsger}]
    http:
      - {json: {id: 1}, times: 1}
      - {json: {id: 2}, times: 1}
      - {json: {id: 3}}
    expect:
      result: [1, 2, 3]
      took: 4s
      path: [ids, created, breathe, created, breathe, created]
      requests:
        - {after: 0s, method: POST, json: {name: Ada}}
        - {after: 2s, json: {name: Grace}}
        - {after: 4s, json: {name: Edsger}}

  - name: an empty list sends nothing
    input: {contacts: []}
    expect: {result: [], took: 0s, requests: []}
