"""The systems and the workloads, each in the order in which they are measured."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import workloads
from crowd import crowd

PEERS = {"restate": "Restate", "dbos": "DBOS", "temporal": "Temporal"}
PROGRAMS = {"rust": "Rust step", "python": "Python step", "js": "JS step", "file": "workflow file"}
DATABASES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}
OURS = {
    f"{program}-{database}": f"hibernal, {program_name}, {database_name}"
    for database, database_name in DATABASES.items()
    for program, program_name in PROGRAMS.items()
}
HEADLINE = "rust-sqlite"
SYSTEMS = {HEADLINE: OURS[HEADLINE]} | PEERS | OURS


@dataclass(frozen=True)
class Workload:
    measure: Callable[..., workloads.Figures]
    # The arguments of `measure`, with their defaults. Each is an option, `--WORKLOAD-SIZE`.
    sizes: Mapping[str, int]
    # How many of its first figures are compared with the best peer's.
    compared: int = 0
    # It starts on new data. The others share a server, in this order.
    fresh: bool = False
    # It takes minutes, so it runs for the headline row alone, once, and with no delay.
    once: bool = False
    without: tuple[str, ...] = ()


WORKLOADS = {
    "wake": Workload(workloads.wake, {"samples": 100, "pause_ms": 20}, compared=2),
    # The period does not divide the sleep, or each timer would meet a start.
    "lateness": Workload(
        workloads.lateness,
        {"samples": 100, "every_ms": 70, "sleep_ms": 2000},
        compared=2,
        without=("file-sqlite", "file-postgres"),
    ),
    "history": Workload(
        workloads.history, {"short": 100, "short_runs": 3, "long": 5000, "long_runs": 1}, compared=2
    ),
    "throughput": Workload(
        workloads.throughput, {"in_flight": 64, "ramp": 2, "seconds": 6}, compared=1
    ),
    "parked": Workload(workloads.parked, {"runs": 10_000, "seconds": 60}, compared=2, fresh=True),
    "age": Workload(
        workloads.age, {"short": 100, "long": 100_000, "runs": 5}, fresh=True, once=True
    ),
    "crowd": Workload(crowd, {"runs": 1_000_000, "seconds": 0}, fresh=True, once=True),
}
