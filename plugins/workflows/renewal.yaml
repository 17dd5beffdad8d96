# yaml-language-server: $schema=../../docs/workflow.schema.json
name: renewal
description: Renews one subscription on its date.

steps:
  - wait: {until: "{{ input.date }}"}
  - http:
      method: PUT
      url: https://billing.example.com/renewals/{{ input.id }}
result: "{{ input.id }}"
