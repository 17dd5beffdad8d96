"""The hibernal SDK. Await a condition, or block on it with `.wait()`."""

from . import http, run
from ._condition import Condition, Outcome
from ._errors import Error, Failure
from ._text import Duration, Moment
from ._waits import (
    all_of,
    any_of,
    at_time,
    pause,
    pause_amount,
    pause_random,
    signal,
    until,
)

__all__ = [
    "Condition",
    "Duration",
    "Error",
    "Failure",
    "Moment",
    "Outcome",
    "all_of",
    "any_of",
    "at_time",
    "http",
    "pause",
    "pause_amount",
    "pause_random",
    "run",
    "signal",
    "until",
]
