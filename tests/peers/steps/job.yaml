# The workflow of `Job` in `system.py`. A file's clock counts whole milliseconds, which is too
# coarse for `lateness`, so it does not time its sleeps.
name: job
steps:
  - for_each: "{{ range(input.steps) }}"
    do:
      - wait: 0s
  - for_each: "{{ range(input.sleeps) }}"
    do:
      - wait: "{{ input.ms }}ms"
  - if: input.wait
    wait: {signal: wake}
