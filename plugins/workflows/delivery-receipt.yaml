# yaml-language-server: $schema=../../docs/workflow.schema.json
name: delivery-receipt
description: Sends a text message, and falls back on mail unless it is delivered within 15 minutes.

steps:
  - id: sms
    http:
      url: https://sms.example.com/messages
      headers:
        Authorization: Bearer {{ secrets.sms_token }}
      form: {to: "{{ input.phone }}", text: "{{ input.text }}"}
  - id: sent
    track: "{{ steps.sms.body.id }}"
  - id: receipt
    wait:
      receipt: sent
      types: [delivered, failed]
      timeout: 15m
      default: {type: unknown}
  - if: steps.receipt.data.type == 'delivered'
    return: sms
  - mail:
      to: "{{ input.email }}"
      subject: A message for you
      text: "{{ input.text }}"
result: mail
