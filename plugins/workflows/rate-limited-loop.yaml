# yaml-language-server: $schema=../../docs/workflow.schema.json
name: rate-limited-loop
description: Sends contacts to a service that takes one every two seconds.

steps:
  - id: ids
    for_each: input.contacts
    as: contact
    do:
      - id: created
        http:
          url: https://crm.example.com/contacts
          json: "{{ contact }}"
      - id: breathe
        if: not loop.last
        wait: 2s
    collect: "{{ steps.created.body.id }}"
result: "{{ steps.ids }}"
