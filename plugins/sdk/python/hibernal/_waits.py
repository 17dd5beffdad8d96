from datetime import time

from wit_world.imports import await_, snooze, wait

from ._condition import Condition
from ._errors import call
from ._text import Duration, Moment, duration_text, moment_text


def _optional(length: Duration | None) -> str | None:
    return None if length is None else duration_text(length)


def pause(length: Duration | None = None) -> Condition:
    """One second unless given."""
    return Condition(call(wait.pause, _optional(length)))


def pause_amount(amount: float, unit: str) -> Condition:
    """`unit` is milliseconds, seconds, minutes, hours, days or weeks."""
    return Condition(call(wait.pause_amount, float(amount), unit))


def pause_random(min: Duration | None = None, max: Duration | None = None) -> Condition:
    """A length drawn once, between one and two seconds unless given."""
    return Condition(call(wait.pause_random, _optional(min), _optional(max)))


def _options(zone: str | None) -> snooze.Options:
    options = snooze.Options()
    if zone is not None:
        options.zone(zone)
    return options


def until(
    when: Moment,
    *,
    zone: str | None = None,
    modifiers: str | None = None,
    tz_offset: int | str | None = None,
) -> Condition:
    """A moment, moved by `modifiers` such as `+1d -30m`. A naive one is in `zone`."""
    options = _options(zone)
    if modifiers is not None:
        options.modifiers(modifiers)
    if tz_offset is not None:
        options.tz_offset(str(tz_offset))
    return Condition(call(snooze.until, moment_text(when), options))


def at_time(time: time | str, *, zone: str | None = None, business_day: bool = False) -> Condition:
    """The next time that the clock shows `09:00`, `9am` or `noon`."""
    options = _options(zone)
    if business_day:
        options.business_day()
    return Condition(call(snooze.at_time, moment_text(time), options))


def signal(name: str) -> Condition:
    """A signal sent to this run. The outcome's data is its payload."""
    return Condition(call(await_.signal, name))


def any_of(*conditions: Condition, timeout: Duration) -> Condition:
    """The first of these to be met. Wait on that one for its own outcome."""
    handles = [condition._handle for condition in conditions]
    return Condition(call(await_.any, handles, duration_text(timeout)), *conditions)


def all_of(*conditions: Condition, timeout: Duration) -> Condition:
    handles = [condition._handle for condition in conditions]
    return Condition(call(await_.all, handles, duration_text(timeout)), *conditions)
