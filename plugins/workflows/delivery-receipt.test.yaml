# yaml-language-server: $schema=../../docs/scenarios.schema.json
anchors:
  usual: &usual
    input: {phone: +15550100, email: ada@example.com, text: Your parcel is here}
    secrets: {sms_token: not-a-real-token}
    http: {json: {id: m-1}}

scenarios:
  - name: delivered
    <<: *usual
    events:
      - {after: 1s, receipt: queued, message_id: m-1}
      - {after: 5s, receipt: delivered, message_id: m-1}
    expect:
      result: sms
      took: 5s
      requests:
        - headers: {Authorization: Bearer not-a-real-token}
          body: text=Your+parcel+is+here&to=%2B15550100
      mail: []

  - name: failed
    <<: *usual
    events:
      - {after: 5s, receipt: failed, message_id: m-1}
    expect:
      result: mail
      mail: {after: 5s, text: Your parcel is here}

  - name: no receipt
    <<: *usual
    expect:
      path: [sms, sent, receipt/timeout]
      mail: {after: 15m}
