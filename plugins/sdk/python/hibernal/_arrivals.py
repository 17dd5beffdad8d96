"""Waits for what happens elsewhere. What arrives early is kept until the run reaches its wait."""

from collections.abc import Mapping

from wit_world.imports import await_ as host

from ._condition import Condition
from ._errors import call


def event(
    name: str,
    *,
    key: str | None = None,
    fields: Mapping[str, str] | None = None,
    filter: str | None = None,
) -> Condition:
    """An event published after this run started, with `key` (or else the run's) or with none.

    `fields` maps the names that its data must have to text, number, integer, boolean, object,
    list or any, with `?` after an optional one. `filter` is a Jinja expression such as
    `event.amount >= input.total`. An event that they turn down stays for other waits.
    """
    options = host.EventOptions()
    if key is not None:
        options.key(key)
    for field, kind in (fields or {}).items():
        options.field(field, kind)
    if filter is not None:
        options.filter(filter)
    return Condition(call(host.event, name, options))


def receipt(message_id: str, *types: str) -> Condition:
    """A receipt of one of these types, or of any, for a message that this run sent or tracks.

    The data is `{"message_id", "type", "data"}`.
    """
    return Condition(call(host.receipt, message_id, list(types)))


def link(name: str) -> Condition:
    """A use of the link that was last minted under this name. `links` describes the data."""
    return Condition(call(host.link, name))


def child(id: str) -> Condition:
    """The end of one child. The data is its result, or else the error is `child-failed`."""
    return Condition(call(host.child, id))


def child_group(group: str) -> Condition:
    """The end of every child in a group. The data lists `{"id", "status", "result", "failure"}`."""
    return Condition(call(host.children, group))


def variable(name: str, *, after_version: int | None = None) -> Condition:
    """A version after this one, or after the present one. The data is `{"value", "version"}`."""
    return Condition(call(host.variable, name, after_version))
