"""The hibernal SDK. Await a condition, or block on it with `.wait()`."""

from . import children, events, http, links, mail, run, secrets, variables
from ._arrivals import child, child_group, event, link, receipt, variable
from ._condition import Condition, Outcome
from ._errors import Cancelled, Error, Failure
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
    "Cancelled",
    "Condition",
    "Duration",
    "Error",
    "Failure",
    "Moment",
    "Outcome",
    "all_of",
    "any_of",
    "at_time",
    "child",
    "child_group",
    "children",
    "event",
    "events",
    "http",
    "link",
    "links",
    "mail",
    "pause",
    "pause_amount",
    "pause_random",
    "receipt",
    "run",
    "secrets",
    "signal",
    "until",
    "variable",
    "variables",
]
