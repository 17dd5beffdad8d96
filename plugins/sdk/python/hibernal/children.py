"""Runs that this one starts. Wait with `hibernal.child` or `hibernal.child_group`."""

import json
from typing import Any

from wit_world.imports import children as host

from ._errors import call


def start(
    workflow: str,
    input: Any = None,
    *,
    key: str | None = None,
    group: str | None = None,
    detached: bool = False,
) -> str:
    """Gives the id of a child, which starts when this run next commits.

    A detached one goes on if its parent is cancelled or halted.
    """
    options = host.Options()
    if key is not None:
        options.key(key)
    if group is not None:
        options.group(group)
    if detached:
        options.detached()
    return call(host.start, workflow, json.dumps(input), options)
