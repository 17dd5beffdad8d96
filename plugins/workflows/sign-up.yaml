# yaml-language-server: $schema=../../docs/workflow.schema.json
name: sign-up
description: Stores whoever signs up, and marks them verified once they confirm by mail.
key: input.body.email
overlap: skip # A second sign-up mails no second link.
trigger:
  webhook:

steps:
  # Only if unset: anyone can sign an address up, and that must not undo its verification.
  - set_variable:
      name: "contact:{{ run.key }}"
      value: {verified: false}
      if_version: 0
  - id: confirm
    callback:
  - mail:
      to: "{{ run.key }}"
      subject: Confirm your address
      text: |
        Confirm within 3 days:

        {{ steps.confirm.url }}
  - id: confirmed
    wait: {link: confirm, timeout: 3d}
    on_timeout:
      - return: {verified: false}
  - set_variable:
      name: "contact:{{ run.key }}"
      value: {verified: true}
result: {verified: true}
