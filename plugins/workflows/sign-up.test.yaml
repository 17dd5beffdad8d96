# yaml-language-server: $schema=../../docs/scenarios.schema.json
scenarios:
  - name: the link is used
    input: &call {body: {email: ada@example.com}}
    events:
      - {after: 10m, link: confirm}
    expect:
      result: {verified: true}
      mail:
        - {to: ada@example.com, text: "*/r/*"}
      variables: {"contact:ada@example.com": {verified: true}}

  - name: the link is never used
    input: *call
    expect:
      result: {verified: false}
      took: 3d
      variables: {"contact:ada@example.com": {verified: false}}

  - name: a second sign-up does not undo the first
    input: *call
    variables: {"contact:ada@example.com": {verified: true}}
    expect:
      variables: {"contact:ada@example.com": {verified: true}}
