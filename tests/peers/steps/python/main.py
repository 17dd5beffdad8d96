"""The workflow of `Job` in `system.py`."""

import time
from typing import Any

import hibernal


def run(job: dict[str, Any]) -> float:
    for _ in range(job["steps"]):
        hibernal.run.checkpoint()
    began = time.perf_counter()
    for _ in range(job["sleeps"]):
        hibernal.pause(f"{job['ms']}ms").wait()
    slept = (time.perf_counter() - began) * 1000
    if job["wait"]:
        hibernal.signal("wake").wait()
    return slept
