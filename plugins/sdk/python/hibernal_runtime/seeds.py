"""Gives fresh seeds to generators that seeded themselves at build time.

componentize-py renews the `random` module's own generator, but no other.
"""

import random
from typing import Any
from weakref import WeakSet

_seed = random.Random.seed
_self_seeded: WeakSet[random.Random] = WeakSet()


def _tracking_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    if a is None:
        _self_seeded.add(self)
    else:
        _self_seeded.discard(self)
    _seed(self, a, version)


def track() -> None:
    random.Random.seed = _tracking_seed  # type: ignore[method-assign]


def renew() -> None:
    random.Random.seed = _seed  # type: ignore[method-assign]
    for generator in _self_seeded:
        _seed(generator)
