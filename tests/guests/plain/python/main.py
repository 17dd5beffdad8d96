"""A step with no SDK.

{"seconds": n} sleeps for n, then for 3n, n and 2n at once. It gives
{"random": number, "uuid": text, "wall": seconds, "monotonic": seconds,
"order": [1, 2, 3]}, where the times cover the first sleep only.

{"compute": rounds} gives {"checksum": integer}.
"""

import asyncio
import json
import random
import re
import time
import uuid
from collections import Counter
from typing import Any


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def compute(rounds: int) -> int:
    seed, checksum = 1, 0
    for _ in range(rounds):
        items = []
        for _ in range(200):
            seed = (seed * 1664525 + 1013904223) % 2**32
            items.append((f"item-{seed % 97}", seed))
        text = json.dumps(sorted(items, key=lambda item: item[1]))
        names = Counter(re.findall(r"item-\d+", text))
        total = sum(score * names[name] for name, score in json.loads(text))
        checksum = (checksum * 31 + total + fibonacci(14)) % 2**32
    return checksum


async def wake_order(unit: float) -> list[int]:
    order = []

    async def sleeper(units: int) -> None:
        await asyncio.sleep(units * unit)
        order.append(units)

    await asyncio.gather(sleeper(3), sleeper(1), sleeper(2))
    return order


def run(input: dict[str, Any]) -> dict[str, Any]:
    if "compute" in input:
        return {"checksum": compute(input["compute"])}
    drawn = {"random": random.random(), "uuid": str(uuid.uuid4())}
    wall, monotonic = time.time(), time.monotonic()
    time.sleep(input["seconds"])
    return {
        **drawn,
        "wall": time.time() - wall,
        "monotonic": time.monotonic() - monotonic,
        "order": asyncio.run(wake_order(input["seconds"])),
    }
