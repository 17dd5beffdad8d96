# yaml-language-server: $schema=../../docs/workflow.schema.json
name: renewals
description: Each night, fetches new renewals, gives each a run that sleeps until its date, and reports once all are done.
trigger:
  schedule: 0 2 * * *
plugins:
  renewal: ./renewal.yaml

steps:
  - id: rows
    http:
      url: https://billing.example.com/renewals
      query: {state: new}
  - for_each: steps.rows.body
    do:
      - start: renewal
        with: "{{ item }}"
        group: renewals
  - id: all
    wait: {children: renewals, timeout: 90d}
    on_timeout:
      - fail: some renewals are more than 90 days away
result:
  renewed: "{{ steps.all.data | selectattr('status', 'eq', 'succeeded') | map(attribute='result') }}"
