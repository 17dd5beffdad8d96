"""State that a tenant's runs share. Wait for a change with `hibernal.variable`."""

import json
from dataclasses import dataclass
from typing import Any

from wit_world.imports import variables as host

from ._errors import call


@dataclass(frozen=True)
class Variable:
    value: Any
    version: int


def get(name: str) -> Variable | None:
    found = call(host.get, name)
    return None if found is None else Variable(json.loads(found[0]), found[1])


def set(name: str, value: Any) -> int:
    """Commits the run, and gives the new version."""
    return call(host.set, name, json.dumps(value))


def compare_and_set(name: str, expected: int | None, value: Any) -> bool:
    """As `set`, but only if the version is still `expected`. `None` expects it to be unset."""
    return call(host.compare_and_set, name, expected, json.dumps(value))
