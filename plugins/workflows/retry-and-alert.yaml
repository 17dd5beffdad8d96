# yaml-language-server: $schema=../../docs/workflow.schema.json
name: retry-and-alert
description: Hands an order to the warehouse, and alerts someone after the third failure.

steps:
  - id: submit
    http:
      url: https://warehouse.example.com/orders
      json: "{{ input }}"
      idempotency_key: submit # The same on every attempt, so the order is placed once.
    retry: {attempts: 3, delay: 1m, backoff: exponential}
    on_error:
      - id: alert
        mail:
          to: operations@example.com
          subject: Order {{ input.order }} was not placed
          text: "After {{ error.attempts }} attempts: {{ error.message }}"
      - fail: "{{ error.message }}"
result: "{{ steps.submit.body }}"
