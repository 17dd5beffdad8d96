"""The file of measurements, one JSON object a line."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Measurement:
    system: str
    workload: str
    delay_ms: float
    round: int
    sizes: dict[str, int]
    # A digest of hibernal's binary, and nothing for a peer.
    build: str
    # The rest is filled in as it is taken.
    figures: dict[str, float] = field(default_factory=dict, compare=False)
    fsync_ms: float = field(default=0, compare=False)
    delayed_syncs: int = field(default=0, compare=False)
    seconds: float = field(default=0, compare=False)

    def append_to(self, path: Path) -> None:
        with open(path, "a") as file:
            file.write(json.dumps(asdict(self)) + "\n")


def read(path: Path) -> list[Measurement]:
    lines = path.read_text().splitlines() if path.exists() else []
    return [Measurement(**json.loads(line)) for line in lines]
