"""A system's processes and data: starting and stopping them, and what they use."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil

T = TypeVar("T")


def until(probe: Callable[[], T], what: str, seconds: float = 90, every: float = 0.05) -> T:
    """Polls until the probe gives something true. A refusal or an error status is a no."""
    deadline, last = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        try:
            if answer := probe():
                return answer
        except (OSError, RuntimeError) as error:
            last = error
        time.sleep(every)
    raise TimeoutError(f"{what} (last error: {last!r})")


def clean_environment() -> dict[str, str]:
    """Without what would redirect a system, or change its defaults."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy")
        and not name.startswith(("HIBERNAL_", "RESTATE_", "DBOS_", "TEMPORAL_", "OTEL_"))
    }
    return {**kept, "DO_NOT_TRACK": "1"}


class Processes:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.data = folder / "data"
        self.data.mkdir()
        self.children: dict[str, subprocess.Popen[bytes]] = {}

    def spawn(
        self, name: str, *argv: object, env: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        with open(self.log(name), "ab") as log:
            self.children[name] = subprocess.Popen(
                [str(argument) for argument in argv],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**clean_environment(), **(env or {})},
                start_new_session=True,
                **options,
            )

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def stop(self, name: str, grace: float = 5) -> None:
        child = self.children[name]
        child.send_signal(signal.SIGINT)
        try:
            child.wait(grace)
        except subprocess.TimeoutExpired:
            for process in list(self.family(name)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            child.wait()
        del self.children[name]

    def stop_all(self) -> None:
        for name in reversed(list(self.children)):
            self.stop(name, grace=0.5)

    def family(self, *names: str) -> Iterator[psutil.Process]:
        for name in names:
            top = psutil.Process(self.children[name].pid)
            yield top
            yield from top.children(recursive=True)

    def memory(self) -> int:
        """PSS, which counts PostgreSQL's shared memory once."""
        total = 0
        for process in self.family(*self.children):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total

    def disk(self) -> int:
        total = 0
        for path in self.data.rglob("*"):
            with suppress(FileNotFoundError):
                stat = path.lstat()
                total += min(stat.st_size, stat.st_blocks * 512)  # neither holes nor reserved space
        return total
