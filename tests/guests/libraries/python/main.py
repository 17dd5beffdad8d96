"""Waits inside tenacity, from PyPI, and imports modules that the build never saw.

It takes {"seconds": n}. tenacity itself sleeps for n between three attempts, and
each attempt pauses under tenacity's frames. It gives
{"attempts": 3, "slept": 2n, "late": ["1/2", "gA==", 2020], "random": number},
where the number is from a generator that was made at build time.
"""

import random
from datetime import datetime
from typing import Any

import tenacity

import hibernal

generator = random.Random()


def late_imports() -> list[object]:
    from email import base64mime
    from fractions import Fraction

    euro = base64mime.body_encode("€".encode("cp1252")).strip()
    return [str(Fraction(2, 4)), euro, datetime.strptime("2020", "%Y").year]


def run(input: dict[str, Any]) -> dict[str, Any]:
    attempts = []

    def flaky() -> None:
        attempts.append(hibernal.pause("10ms").wait())
        if len(attempts) < 3:
            raise ConnectionError

    retrying = tenacity.Retrying(
        wait=tenacity.wait_fixed(input["seconds"]), stop=tenacity.stop_after_attempt(5)
    )
    retrying(flaky)
    return {
        "attempts": retrying.statistics["attempt_number"],
        "slept": retrying.statistics["idle_for"],
        "late": late_imports(),
        "random": generator.random(),
    }
