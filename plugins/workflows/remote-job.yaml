# yaml-language-server: $schema=../../docs/workflow.schema.json
name: remote-job
description: Starts an export, and asks how it stands at growing intervals.
deadline: 1d

steps:
  - id: job
    http:
      url: https://reports.example.com/exports
      json: {report: "{{ input.report }}"}
      idempotency_key: export
  - do:
      # 10 s, 20 s, 40 s and so on, up to an hour.
      - wait:
          for: "{{ [10 * 2 ** loop.index0, 3600] | min }}"
          unit: seconds
      - id: poll
        http: https://reports.example.com/exports/{{ steps.job.body.id }}
        retry: 5
    until: steps.poll.body.state != 'running'
  - if: steps.poll.body.state != 'done'
    fail: the export {{ steps.poll.body.state }}
result: "{{ steps.poll.body.url }}"
