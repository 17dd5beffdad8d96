from datetime import timedelta
from typing import Any

import hibernal


async def run(input: dict[str, Any] | None) -> dict[str, Any]:
    name = (input or {}).get("name", "world")
    laps = []
    for lap in (1, 2):
        # The run is saved here, with `name` and `laps`, and holds no memory.
        await hibernal.pause(timedelta(seconds=1))
        laps.append(lap)
    return {"greeting": f"Hello, {name}!", "laps": laps}
