# yaml-language-server: $schema=../../docs/workflow.schema.json
name: appointment-reminder
description: Reminds a client two hours before an appointment, unless it is called off.
key: input.appointment
overlap: cancel # A booking that is moved replaces the old one.
trigger:
  event: appointment_booked
cancel_on: appointment_cancelled

steps:
  - id: due
    wait: {until: "{{ input.starts_at }}", modifiers: -2h}
  - id: remind
    mail:
      to: "{{ input.email }}"
      subject: Your appointment is in two hours
      text: We look forward to seeing you at {{ input.starts_at }}.
result: reminded

on_cancel:
  - id: called_off
    return: called off
