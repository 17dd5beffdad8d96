"""Measures hibernal beside Restate, DBOS and Temporal, and prints the tables."""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import results
from builds import Build
from catalog import HEADLINE, OURS, PEERS, SYSTEMS, WORKLOADS
from features import time_features
from isolation import isolated
from measure import measure
from places import ROOT
from results import Measurement
from synced import check_synced
from table import tables


def some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"{unknown.pop()} is not one of {', '.join(known)}")
        return [name for name in known if name in text.split(",")]

    return read


def milliseconds(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tests/peers/run", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )

    def option(name: str, kind: Callable[[str], object], default: object, text: str) -> None:
        shown = f"{text} (%(default)s)" if default is not None else text
        parser.add_argument(
            f"--{name}", type=kind, default=default, help=shown.strip(), metavar="X"
        )

    parser.add_argument(
        "command",
        nargs="?",
        default="compare",
        choices=["compare", "table", "synced", "features"],
        help="compare: take the measurements that the results lack, and print them (the default)\n"
        "table: only print them\n"
        "synced: check in a trace that no answer leaves before its commit is synced\n"
        "features: time each feature at its usual size and at ten times that",
    )
    option("binary", Path, None, "hibernal's binary; by default, a release build is made")
    option("systems", some_of(SYSTEMS), ",".join(SYSTEMS), "")
    option("workloads", some_of(WORKLOADS), ",".join(WORKLOADS), "")
    option("delays", milliseconds, "0,2", "milliseconds to add to each fsync")
    option("rounds", int, 5, "")
    option("results", Path, ROOT / "target/peers.jsonl", "each measurement is added to this")
    option("scratch", Path, "/var/tmp", "a folder on the disk to be measured")
    for name, workload in WORKLOADS.items():
        for size, default in workload.sizes.items():
            option(f"{name}-{size.replace('_', '-')}", int, default, "")
    option("features-runs", int, 1000, "the usual number of runs")
    return parser.parse_args()


def plans(options: argparse.Namespace, digest: str) -> Iterator[list[Measurement]]:
    """What is still to be measured on each start of a system, the headline's first."""
    done = results.read(options.results)
    first = [system for system in options.systems if system == HEADLINE or system in PEERS]
    rest = [system for system in options.systems if system not in first]
    shared = [name for name in options.workloads if not WORKLOADS[name].fresh]
    groups = [shared, *([name] for name in options.workloads if name not in shared)]
    rounds = range(1, options.rounds + 1)
    for systems, names, delay, round in itertools.product(
        [first, rest], groups, options.delays, rounds
    ):
        for system in systems:
            build = digest if system in OURS else ""
            wanted = (
                Measurement(system, name, delay, round, sizes_of(name, options), build)
                for name in names
                if system not in WORKLOADS[name].without
                if not WORKLOADS[name].once or (system, delay, round) == (HEADLINE, 0, 1)
            )
            if plan := [measurement for measurement in wanted if measurement not in done]:
                yield plan


def sizes_of(workload: str, options: argparse.Namespace) -> dict[str, int]:
    return {size: getattr(options, f"{workload}_{size}") for size in WORKLOADS[workload].sizes}


def compare(options: argparse.Namespace, build: Build) -> bool:
    options.results.parent.mkdir(parents=True, exist_ok=True)
    for system in set(options.systems) & OURS.keys():
        build.prepare(system.split("-")[0])
    passed = True
    for plan in plans(options, build.digest):
        first = plan[0]
        print(f"{first.system}, round {first.round}, delay {first.delay_ms:g} ms", file=sys.stderr)
        task = partial(measure, build, plan, options.results.resolve())
        passed &= isolated(task, options.scratch, first.delay_ms)
    return passed


def main() -> bool:
    options = read_options()
    passed: bool = options.command == "table"
    if not passed:
        with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
            build = Build(options.binary, Path(folder))
            if options.command == "synced":
                passed = check_synced(build, options.scratch)
            elif options.command == "features":
                passed = time_features(build, options.scratch, options.features_runs)
            else:
                passed = compare(options, build)
    if options.command in ("compare", "table"):
        print(*tables(results.read(options.results)), sep="\n\n")
    return passed


if __name__ == "__main__":
    sys.exit(not main())
