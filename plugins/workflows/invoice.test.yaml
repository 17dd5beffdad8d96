# yaml-language-server: $schema=../../docs/scenarios.schema.json
scenarios:
  - name: paid in time
    input: &invoice
      invoice: 2348231
      customer: {name: Ada, email: ada@example.com}
      lines:
        - {cents: 1250, quantity: 2}
        - {cents: 499, quantity: 1}
    events:
      - {after: 5d, event: invoice_paid, key: 2348230, data: {cents: 1}}
      - {after: 12d, event: invoice_paid, key: 2348231, data: {cents: 2999}}
    expect:
      result: {owed: 0}
      took: 12d
      path: [total, paid/matched]
      mail: []

  - name: overdue on a Saturday, so reminded on Monday
    zone: Europe/Berlin
    now: 2030-01-03 15:00
    input: *invoice
    expect:
      result: {owed: 2999}
      path: [total, paid/timeout, reference, letter, remind]
      mail:
        - after: 31d 18h
          to: ada@example.com
          subject: Invoice 2348231 is overdue
          text: "Dear Ada,*29.99*RF712348231*"
