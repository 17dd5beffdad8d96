# yaml-language-server: $schema=../../docs/scenarios.schema.json
scenarios:
  - name: the customer replies
    input: {name: Ada, email: ada@example.com}
    events:
      - {after: 1d, event: customer_replied, key: ada@example.com}
    expect:
      result: {followed_up: false}
      mail: []

  - name: only someone else does
    input: {name: Ada, email: ada@example.com}
    events:
      - {after: 1d, event: customer_replied, key: grace@example.com}
    expect:
      path: [replied/timeout]
      mail:
        - {after: 2d, to: ada@example.com, text: Hello Ada*}
