# yaml-language-server: $schema=../../docs/workflow.schema.json
name: follow-up
description: Follows up after two days, unless the customer has replied.
key: input.email

steps:
  - id: replied
    wait: {event: customer_replied, timeout: 2d}
    on_timeout:
      - mail:
          to: "{{ input.email }}"
          subject: Any questions?
          text: Hello {{ input.name }}, is there anything that we can help with?
result:
  followed_up: "{{ steps.replied.timed_out }}"
