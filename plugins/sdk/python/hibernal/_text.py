"""Python's times, as the text that the host reads."""

from datetime import date, time, timedelta

type Duration = timedelta | str
"""Text is such as `250ms`, `2h30m` or `1 day`."""

type Moment = date | str
"""A date, a datetime, or text such as `tomorrow 9am`."""


def duration_text(length: Duration) -> str:
    if isinstance(length, str):
        return length
    return f"{-(-length // timedelta(milliseconds=1))}ms"


def moment_text(when: Moment | time) -> str:
    return when if isinstance(when, str) else when.isoformat()
