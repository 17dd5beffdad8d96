"""The tenant's secrets."""

from wit_world.imports import secrets as host

from ._errors import call


def get(name: str) -> str:
    return call(host.get, name)
