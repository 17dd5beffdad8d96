# yaml-language-server: $schema=../../docs/scenarios.schema.json
scenarios:
  - name: the reminder goes two hours before
    zone: Europe/Berlin
    now: 2030-01-07 09:00
    input: &booking {appointment: a-7, email: ada@example.com, starts_at: 2030-01-10 14:30}
    expect:
      result: reminded
      mail:
        - {after: 3d 3h 30m, to: ada@example.com, text: "*at 2030-01-10 14:30."}

  - name: a cancellation calls it off
    input: *booking
    events:
      - {after: 1d, event: appointment_cancelled, key: another}
      - {after: 2d, event: appointment_cancelled, key: a-7}
    expect:
      status: cancelled
      took: 2d
      path: [due, called_off]
      mail: []
