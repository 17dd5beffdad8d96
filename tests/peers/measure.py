"""One start of one system, and the measurements that are taken on it."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from adapters.on_python import Dbos, Temporal
from adapters.on_restate import Restate
from builds import Build
from catalog import WORKLOADS
from isolation import delayed_syncs
from processes import Processes
from results import Measurement
from system import System
from workloads import warm_up

PEERS: dict[str, Callable[[Processes], System]] = {
    "restate": Restate,
    "dbos": Dbos,
    "temporal": Temporal,
}


def fsync_ms(folder: Path) -> float:
    """The median time to append 4 KiB and sync it."""
    times = []
    with open(folder / "appends", "wb", buffering=0) as file:
        for _ in range(50):
            block, began = os.urandom(4096), time.perf_counter()
            file.write(block)
            os.fsync(file.fileno())
            times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def measure(build: Build, plan: Sequence[Measurement], results: Path, processes: Processes) -> None:
    name, disk = plan[0].system, fsync_ms(processes.folder)
    system = PEERS[name](processes) if name in PEERS else build.system(name, processes)
    system.up()
    warm_up(system)
    for taken in plan:
        began, syncs = time.monotonic(), delayed_syncs(processes)
        taken.figures = WORKLOADS[taken.workload].measure(system, **taken.sizes)
        taken.fsync_ms, taken.seconds = disk, time.monotonic() - began
        taken.delayed_syncs = delayed_syncs(processes) - syncs
        # A system that synced by other means would have escaped the delay.
        if taken.delay_ms and taken.workload == "wake":
            assert taken.delayed_syncs >= taken.sizes["samples"], f"{name} was not delayed"
        taken.append_to(results)
        figures = "; ".join(f"{label}: {value:.2f}" for label, value in taken.figures.items())
        print(f"  {taken.workload} ({taken.seconds:.0f} s): {figures}", file=sys.stderr)
