"""The run that this step is part of."""

import json
from typing import Any, Literal, NoReturn

from wit_world.imports import run as host

from ._errors import Error, call
from ._text import Duration, duration_text


def id() -> str:
    return host.id()


def input() -> Any:
    """The data that the run started with, or that the last handover passed on."""
    return json.loads(host.input())


def idempotency_key(name: str) -> str:
    """A key for an outside service, the same for this run and name on every attempt."""
    return host.idempotency_key(name)


def log(level: Literal["debug", "info", "warn", "error"], message: str) -> None:
    host.log(level, message)


def checkpoint() -> None:
    """Commits the run and renews its CPU budget."""
    host.checkpoint()


def set_deadline(after: Duration) -> None:
    """Fails the whole run after this long from now."""
    call(host.set_deadline, duration_text(after))


def handover(input: Any) -> NoReturn:
    """Starts the newest version with `input`, as the same run. No `finally` runs."""
    refusal = host.handover(json.dumps(input))
    raise Error(refusal.code, refusal.message)


def attempt() -> int:
    """Counts from 1."""
    return host.attempt()


def business_key() -> str | None:
    return host.business_key()


def parent_id() -> str | None:
    return host.parent_id()


def set_status(status: str) -> None:
    """Publishes a status that can be read and searched without waking the run."""
    call(host.set_status, status)


def set_label(name: str, value: str | None) -> None:
    """As `set_status`. `None` removes the label."""
    call(host.set_label, name, value)
