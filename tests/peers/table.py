"""The measurements as Markdown."""

import math
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from catalog import HEADLINE, OURS, PEERS, SYSTEMS, WORKLOADS
from results import Measurement

# Each system's rounds of one workload at one delay.
Rounds = dict[str, list[Measurement]]

LIKE_FOR_LIKE = [
    ("python-sqlite", ["dbos", "temporal"]),
    ("js-sqlite", ["restate"]),
    ("file-sqlite", [HEADLINE]),
    ("rust-postgres", ["dbos"]),
]


def number(value: float) -> str:
    """Three significant digits, or all of the whole part."""
    if value == int(value):
        return f"{value:,.0f}"
    return f"{value:,.{min(3, max(0, 2 - math.floor(math.log10(abs(value)))))}f}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def current(measurements: Sequence[Measurement]) -> Rounds:
    """Of each system, those with the same binary and sizes as its newest."""
    newest = {taken.system: (taken.build, taken.sizes) for taken in measurements}
    return {
        system: [
            taken
            for taken in measurements
            if taken.system == system and (taken.build, taken.sizes) == newest[system]
        ]
        for system in SYSTEMS
        if system in newest
    }


def values(rounds: Rounds, system: str, label: str) -> list[float]:
    return [taken.figures[label] for taken in rounds.get(system, []) if label in taken.figures]


def lead(rounds: Rounds, system: str, label: str, others: Iterable[str]) -> str:
    """How many times better the system is than the best of the others."""
    ours = values(rounds, system, label)
    theirs = [median(found) for other in others if (found := values(rounds, other, label))]
    if not ours or not theirs or min(median(ours), *theirs) <= 0:
        return ""
    ratio = median(ours) / max(theirs) if label.endswith("/s") else min(theirs) / median(ours)
    return f"**{number(ratio)}×**"


def spread(found: Sequence[float]) -> str:
    if len(found) < 2:
        return "".join(map(number, found))
    return f"{number(median(found))} ({number(min(found))} to {number(max(found))})"


def describe_sizes(rounds: Rounds) -> str:
    users: dict[str, list[str]] = {}
    for system, (first, *_) in rounds.items():
        sizes = (f"--{first.workload}-{name} {size}" for name, size in first.sizes.items())
        users.setdefault(f"`{' '.join(sizes).replace('_', '-')}`", []).append(system)
    if len(users) == 1:
        return next(iter(users))
    return "; ".join(f"{sizes} for {', '.join(systems)}" for sizes, systems in users.items())


def workload_table(name: str, rounds: Rounds) -> str:
    labels = list({label: 0 for taken in rounds.values() for label in taken[0].figures})
    compared = labels[: WORKLOADS[name].compared]

    def cell(system: str, label: str) -> str:
        ratio = lead(rounds, system, label, PEERS) if system in OURS and label in compared else ""
        return f"{spread(values(rounds, system, label))} {ratio}".strip()

    def pair(system: str, others: list[str]) -> list[str]:
        title = f"{SYSTEMS[system]}, to {' and '.join(SYSTEMS[other] for other in others)}"
        ratios = [lead(rounds, system, label, others) for label in compared]
        return [title, *ratios, *[""] * (len(labels) - len(ratios) + 1)]

    rows = [[name.capitalize(), *labels, "rounds"]]
    for system, taken in rounds.items():
        rows.append([SYSTEMS[system], *(cell(system, label) for label in labels), str(len(taken))])
    pairs = [pair(system, others) for system, others in LIKE_FOR_LIKE if system in rounds]
    rows += [row for row in pairs if row[1]]
    if WORKLOADS[name].once:
        rows = [list(column) for column in zip(*rows, strict=True)]
    return f"{markdown(rows[0], rows[1:])}\n\n{describe_sizes(rounds)}"


def tables(measurements: Sequence[Measurement]) -> Iterator[str]:
    yield (
        "Each figure is the median of its rounds, with their least and most. A ratio is how many"
        " times better hibernal is than the best peer, so one below 1 is a loss."
    )
    for delay in sorted({taken.delay_ms for taken in measurements}):
        here = [taken for taken in measurements if taken.delay_ms == delay]
        yield f"### With {number(delay)} ms added to each fsync" if delay else "### On this disk"
        yield f"Appending 4 KiB and syncing it took {spread([m.fsync_ms for m in here])} ms."
        for name in WORKLOADS:
            if rounds := current([taken for taken in here if taken.workload == name]):
                yield workload_table(name, rounds)
