"""Times of the same thing at several sizes, and how they grow."""

import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from table import markdown, number

# Time that grows this many times faster than its work is marked.
SUSPECT = 2


@dataclass(frozen=True)
class Stopwatch:
    file: Path
    size: int

    def at(self, size: int) -> "Stopwatch":
        return replace(self, size=size)

    def flat(self, feature: str, interface: str, action: Callable[[], object]) -> None:
        """For what has the same work to do at any size."""
        self.record(feature, interface, action, times=9, work=1)

    def linear(
        self, feature: str, interface: str, action: Callable[[], object], times: int = 1
    ) -> None:
        self.record(feature, interface, action, times, work=self.size)

    def record(
        self, feature: str, interface: str, action: Callable[[], object], times: int, work: int
    ) -> None:
        took = []
        for _ in range(times):
            began = time.perf_counter()
            action()
            took.append((time.perf_counter() - began) * 1000)
        with open(self.file, "a") as file:
            line = [f"{feature}, {interface}", self.size, statistics.median(took), work]
            print(json.dumps(line), file=file)


def growth_table(file: Path, unit: str) -> str:
    """Growth is between the two largest sizes."""
    timings: dict[str, list[tuple[int, float, int]]] = {}
    for line in file.read_text().splitlines():
        name, size, ms, work = json.loads(line)
        timings.setdefault(name, []).append((size, ms, work))
    rows = []
    for name, found in timings.items():
        sizes, times, works = zip(*found, strict=True)
        row = [name, " / ".join(map(number, sizes)), " / ".join(map(number, times)), "", ""]
        if len(found) > 1:
            time_grew, work_grew = times[-1] / times[-2], works[-1] / works[-2]
            verdict = ", **suspect**" if time_grew > SUSPECT * work_grew else ""
            row[3:] = f"{number(time_grew)}×{verdict}", f"{number(work_grew)}×"
        rows.append(row)
    return markdown(["Feature", unit.capitalize(), "ms", "Time grew", "Work grew"], rows)
