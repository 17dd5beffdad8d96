"""The workloads that every system runs. README.md defines each one."""

import resource
import statistics
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from client import SERIAL, flood, percentile, serial_ids, time_wakes
from system import Job, System

Figures = dict[str, float]

# Runs that are woken first and not counted, so that the path is warm.
UNCOUNTED = 5
# Before both readings alike, or a log that shrinks at rest would hide what was stored.
SETTLE_SECONDS = 5


def warm_up(system: System) -> None:
    request = system.call(f"warm{time.time_ns()}-{SERIAL}", Job(steps=1, sleeps=1, ms=1))
    flood(request, system.success, connections=1, count=1)
    request = system.call(f"warm{time.time_ns()}-{SERIAL}", Job(steps=1, sleeps=1, ms=1))
    flood(request, system.success, connections=16, count=500, seconds=1.5)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def throughput(system: System, in_flight: int, ramp: int, seconds: int) -> Figures:
    request, cpu = system.call(f"t{SERIAL}", Job(sleeps=3, ms=1)), children_cpu()
    times = flood(request, system.success, connections=in_flight, seconds=ramp + seconds)
    took = [ended - began for began, ended in times if 0 <= ended / 1000 - ramp < seconds]
    return {
        "runs/s": len(took) / seconds,
        "run p50, ms": percentile(took, 0.5),
        "client, % of a core": 100 * (children_cpu() - cpu) / (ramp + seconds),
    }


def wake(system: System, samples: int, pause_ms: int) -> Figures:
    pattern, count = f"w{SERIAL}", UNCOUNTED + samples
    flood(system.start(pattern, Job(wait=True, announce=True)), connections=8, count=count)
    ids = serial_ids(pattern, count)
    system.await_parked(ids)
    time.sleep(0.5)
    took = time_wakes(system.wake(ids), system.success, pause_ms)[UNCOUNTED:]
    return {"p50, ms": percentile(took, 0.5), "p99, ms": percentile(took, 0.99)}


def lateness(system: System, samples: int, every_ms: int, sleep_ms: int) -> Figures:
    def late(number: int) -> float:
        answer = system.call(f"l{number}", Job(sleeps=1, ms=sleep_ms)).send()
        return system.slept(answer) - sleep_ms

    with ThreadPoolExecutor(samples) as threads:
        runs, began = [], time.monotonic()
        for number in range(samples):
            time.sleep(max(0, began + number * every_ms / 1000 - time.monotonic()))
            runs.append(threads.submit(late, number))
        ms = [run.result() for run in runs]
    return {"p50, ms": percentile(ms, 0.5), "p99, ms": percentile(ms, 0.99), "least, ms": min(ms)}


def resume(system: System, name: str, lengths: Sequence[int]) -> Figures:
    """Records one run of each length, all at once, and gives each length's median time."""
    runs = {f"{name}{n}": steps for n, steps in enumerate([0] * UNCOUNTED + list(lengths))}
    for id, steps in runs.items():
        system.start(id, Job(steps=steps, wait=True, announce=True, cold=True)).send()
    ids = list(runs)
    system.await_parked(ids)
    time.sleep(0.5)
    system.evict(ids)
    warm_up(system)
    took = list(zip(runs.values(), time_wakes(system.wake(ids), system.success, 50), strict=True))
    return {
        f"{length:,} steps, ms": statistics.median(ms for steps, ms in took if steps == length)
        for length in sorted(set(lengths))
    }


def history(system: System, short: int, short_runs: int, long: int, long_runs: int) -> Figures:
    return resume(system, "h", [short] * short_runs + [long] * long_runs)


def age(system: System, short: int, long: int, runs: int) -> Figures:
    figures = resume(system, "a", [short, long] * runs)
    young, old = figures.values()
    return {**figures, "old to young": old / young}


def parked(system: System, runs: int, seconds: int) -> Figures:
    processes, pattern = system.processes, f"p{SERIAL}"
    time.sleep(SETTLE_SECONDS)
    memory, disk, began = processes.memory(), processes.disk(), time.monotonic()
    request = system.start(pattern, Job(sleeps=1, ms=86_400_000, announce=True, cold=True))
    started = len(flood(request, count=runs, seconds=seconds))
    system.await_parked(serial_ids(pattern, started))
    took = time.monotonic() - began
    time.sleep(SETTLE_SECONDS)
    return {
        "memory growth, MiB": (processes.memory() - memory) / 2**20,
        "disk, bytes a run": (processes.disk() - disk) / started,
        "memory before, MiB": memory / 2**20,
        "runs": started,
        "until parked, s": took,
    }
