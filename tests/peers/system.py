"""What the workloads need of a system."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from client import Request
from processes import Processes, until


@dataclass(frozen=True)
class Job:
    """The input of the one workflow, whose result is the milliseconds that its sleeps took."""

    # It records this many steps,
    steps: int = 0
    # sleeps this many times for `ms`,
    sleeps: int = 0
    ms: int = 0
    # and then waits for an event, if this is set.
    wait: bool = False
    # A peer's workflow prints `parked ID [TOKEN]` after its steps.
    announce: bool = False
    # The run is meant to leave memory.
    cold: bool = False


class System(ABC):
    """Each has a network namespace to itself, so its ports are fixed."""

    # Text in every answer that carries a result.
    success = ""

    def __init__(self, processes: Processes) -> None:
        self.processes = processes

    @abstractmethod
    def up(self) -> None: ...

    @abstractmethod
    def call(self, id: str, job: Job) -> Request:
        """Starts a run, and is answered with its result."""

    @abstractmethod
    def start(self, id: str, job: Job) -> Request: ...

    @abstractmethod
    def wake(self, ids: Sequence[str]) -> list[tuple[Request, Request]]:
        """For each run, a request that waits for its result and one that sends its event."""

    @abstractmethod
    def evict(self, ids: Sequence[str]) -> None:
        """Takes waiting runs out of memory."""

    def slept(self, answer: Any) -> float:
        return float(answer)

    def announced(self) -> dict[str, str]:
        """The token of each run that has announced itself."""
        lines = map(str.split, self.processes.log("worker").read_text().splitlines())
        return {words[1]: words[-1] for words in lines if len(words) > 1 and words[0] == "parked"}

    def await_parked(self, ids: Sequence[str]) -> None:
        until(lambda: set(ids) <= self.announced().keys(), "runs did not park", 600, every=0.2)
