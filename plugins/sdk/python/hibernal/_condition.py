import asyncio
import json
from collections.abc import Generator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from wit_world.imports import hibernal_workflow_types as host

from hibernal_runtime import loop

from ._errors import Error, call
from ._text import Duration, Moment, duration_text, moment_text


@dataclass(frozen=True)
class Outcome:
    """How a wait ended."""

    target: datetime | None
    """When a pause or snooze was due, or when any other wait would time out."""
    resumed_at: datetime
    waited: timedelta
    timed_out: bool
    """True only after `continue_on_timeout`."""
    met: list[int]
    """For `any_of` and `all_of`: the positions of the conditions that were met."""
    data: Any
    """What arrived, such as a signal's payload."""


def _datetime(epoch_ms: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=epoch_ms)


class Condition:
    """Something to wait for. Its time counts from when it was made.

    Like a future, it is cancelled with the last task that awaits it.
    """

    def __init__(self, handle: host.Condition, *parts: Condition) -> None:
        self._open: host.Condition | None = handle
        self._parts = parts
        self._awaiting = 0

    @property
    def _handle(self) -> host.Condition:
        if self._open is None:
            raise Error("cancelled", "the task that awaited this condition was cancelled")
        return self._open

    def wait(self) -> Outcome:
        """Parks the whole run, other tasks too, until the condition is met."""
        outcome = call(self._handle.wait)
        return Outcome(
            target=None if outcome.target is None else _datetime(outcome.target),
            resumed_at=_datetime(outcome.resumed_at),
            waited=timedelta(milliseconds=outcome.waited_ms),
            timed_out=outcome.timed_out,
            met=outcome.met,
            data=None if outcome.data is None else json.loads(outcome.data),
        )

    def __await__(self) -> Generator[Any, None, Outcome]:
        self._awaiting += 1
        try:
            with self._handle.subscribe() as pollable:
                yield from loop.ready(pollable, can_block=True).__await__()
        except asyncio.CancelledError:
            if self._awaiting == 1:
                self._handle.__exit__(None, None, None)
                self._open = None
            raise
        finally:
            self._awaiting -= 1
        return self.wait()

    def timeout(self, after: Duration) -> Self:
        """Ends the wait with the error `timed-out` after this long."""
        call(self._handle.timeout, duration_text(after))
        return self

    def timeout_at(self, when: Moment) -> Self:
        call(self._handle.timeout_at, moment_text(when))
        return self

    def continue_on_timeout(self, default: Any = None) -> Self:
        """Makes a timeout an outcome, with `default` as its data."""
        data = None if default is None else json.dumps(default)
        call(self._handle.continue_on_timeout, data)
        return self

    def reply(self, answer: Any = None) -> None:
        """Answers the sender of the signal, or the caller of the link, that met this condition.

        The answer leaves when the run next commits, and only the first counts.
        """
        call(self._handle.reply, json.dumps(answer))

    def refuse(self, reason: str) -> None:
        """Tells that sender no."""
        call(self._handle.refuse, reason)
