"""hibernal alone: a crowd of parked runs, a restart, and then all of them due at one instant."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

from adapters.on_hibernal import Hibernal
from client import SERIAL, Request, flood, percentile, serial_ids
from processes import until
from system import Job
from workloads import SETTLE_SECONDS, Figures

# Seconds between the last start and the instant, for the readings and the restart.
MARGIN = 12


def snooze(system: Hibernal, pattern: str, instant: float) -> Request:
    return system.start_with(pattern, asdict(Job()) | {"until_ms": round(instant * 1000)})


def seconds_to_park(system: Hibernal, runs: int) -> float:
    """Estimated from a fiftieth as many runs, which end at once."""
    pilot = system.call(f"pilot{SERIAL}", Job())
    times = flood(pilot, system.success, count=max(runs // 50, 200))
    return max(ended for _, ended in times) / 1000 / len(times) * runs


def succeeded(system: Hibernal) -> set[str]:
    ids: set[str] = set()
    cursor = ""
    while True:
        page = system.api("GET", f"runs?status=succeeded&limit=1000{cursor}").send()
        ids.update(run["id"] for run in page["items"])
        if not page["next"]:
            return ids
        cursor = f"&cursor={quote(page['next'])}"


def peak_memory(system: Hibernal) -> int:
    status = Path(f"/proc/{system.processes.children['server'].pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def drain(system: Hibernal) -> Figures:
    """Times a start and a read every 50 ms, until no run is due."""

    def timed(request: Request) -> float:
        began = time.perf_counter()
        request.send()
        return (time.perf_counter() - began) * 1000

    def drained() -> bool:
        return not system.has("snoozed") and not system.has("running")

    began, starts, reads = time.monotonic(), [], []
    with ThreadPoolExecutor(1) as thread:
        watch = thread.submit(until, drained, "the runs did not end", 3600, every=1)
        for number in itertools.count():
            starts.append(timed(system.start(f"meanwhile{number}", Job(wait=True))))
            reads.append(timed(system.api("GET", f"runs/meanwhile{number}")))
            if watch.done():
                break
            time.sleep(0.05)
        watch.result()
    return {
        "all due: until ended, s": time.monotonic() - began,
        "all due: server's peak RSS, MB": peak_memory(system) / 1e6,
        "all due: a start, p50, ms": percentile(starts, 0.5),
        "all due: a start, p99, ms": percentile(starts, 0.99),
        "all due: a read, p99, ms": percentile(reads, 0.99),
        "all due: slowest answer, ms": max(starts + reads),
    }


def crowd(system: Hibernal, runs: int, seconds: int) -> Figures:
    """The runs have `seconds` to start in, or if that is 0, twice what a pilot suggests."""
    processes, pattern = system.processes, f"c{SERIAL}"
    time.sleep(SETTLE_SECONDS)
    idle = processes.memory()
    allowed = seconds or 2 * seconds_to_park(system, runs) + 2
    disk, began, instant = processes.disk(), time.monotonic(), time.time() + allowed + MARGIN
    started = len(flood(snooze(system, pattern, instant), count=runs, seconds=allowed))
    ids = serial_ids(pattern, started)
    system.await_parked(ids)
    figures = {"runs": started, "until parked, s": time.monotonic() - began}
    time.sleep(SETTLE_SECONDS)
    figures["memory above idle, MB"] = (processes.memory() - idle) / 1e6
    figures["disk, bytes a run"] = (processes.disk() - disk) / started

    processes.stop("server", grace=0)
    began = time.monotonic()
    system.serve()
    figures["kill to first answer, ms"] = (time.monotonic() - began) * 1000
    if time.time() > instant:
        raise RuntimeError("the runs fell due before they were measured: raise --crowd-seconds")
    time.sleep(instant - time.time())
    figures |= drain(system)
    return figures | {"all due: lost": len(set(ids) - succeeded(system))}
