# yaml-language-server: $schema=../../docs/workflow.schema.json
name: invoice
description: Waits 30 days for payment, and else reminds at 9:00 on the next business day.
key: input.invoice
overlap: skip
plugins:
  invoice-total: ./steps/total # Rust
  payment-reference: ./steps/reference # C
  reminder-letter: ./steps/letter # Go

steps:
  - id: total
    run: invoice-total
    with: {lines: "{{ input.lines }}"}
  - id: paid
    name: Wait for payment
    wait:
      event: invoice_paid
      fields: {cents: integer}
      timeout: 30d
    then:
      - return: {owed: "{{ steps.total.cents - steps.paid.data.cents }}"}
    on_timeout:
      - wait: {at_time: 09:00, business_day: yes}

  - id: reference
    run: payment-reference
    with: {number: "{{ run.key }}"}
  - id: letter
    run: reminder-letter
    with:
      name: "{{ input.customer.name }}"
      cents: "{{ steps.total.cents }}"
      reference: "{{ steps.reference }}"
  - id: remind
    mail:
      to: "{{ input.customer.email }}"
      subject: Invoice {{ input.invoice }} is overdue
      text: "{{ steps.letter }}"
result: {owed: "{{ steps.total.cents }}"}
