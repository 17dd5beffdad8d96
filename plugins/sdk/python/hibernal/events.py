"""Messages to other runs. Each leaves when this run next commits, awaited or not."""

import json
from typing import Any

from wit_world.imports import events as host

from ._condition import Condition
from ._errors import call


def publish(name: str, data: Any = None, *, key: str | None = None) -> Condition:
    """The outcome's data says what the event did: runs started, resumed, kept for, cancelled."""
    return Condition(call(host.publish, name, key, json.dumps(data)))


def signal(run: str, name: str, payload: Any = None) -> Condition:
    """The outcome's data is the other run's reply. If it refuses, the error is `refused`."""
    return Condition(call(host.signal, run, name, json.dumps(payload)))


def receipt(message_id: str, type: str, data: Any = None) -> Condition:
    """Reports a receipt that came from a provider's own webhook. The data is as for `publish`."""
    return Condition(call(host.receipt, message_id, type, json.dumps(data)))
