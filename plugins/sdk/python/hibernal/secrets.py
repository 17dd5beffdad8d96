"""The tenant's secrets."""

from wit_world.imports import secrets as host

from ._errors import call


def get(name: str) -> str:
    return call(host.get, name)


def reference(name: str) -> str:
    """Text for an HTTP header's value, which the host replaces with the secret as it sends."""
    return call(host.reference, name)
