"""`hibernal serve` with its defaults, and one of the programs in steps/."""

import subprocess
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from client import Request
from places import CACHE
from postgres import start_postgres
from processes import Processes, clean_environment, until
from system import Job, System

PORT = 7330


class Hibernal(System):
    success = '"status":"succeeded"'

    def __init__(self, processes: Processes, binary: Path, program: Path, postgres: bool) -> None:
        super().__init__(processes)
        self.binary, self.program, self.postgres = binary, program, postgres
        self.data = processes.data / "hibernal"
        self.env = {"HIBERNAL_DATA": str(self.data)}
        self.postgres_settings: list[str] = []

    def up(self) -> None:
        if self.postgres:
            self.env["HIBERNAL_DB"] = start_postgres(self.processes, *self.postgres_settings)
        # Python and JavaScript take many seconds to compile, so rounds share the machine code.
        (CACHE / "compiled").mkdir(exist_ok=True)
        self.data.mkdir(mode=0o700)
        (self.data / "compiled").symlink_to(CACHE / "compiled")
        self.serve()
        self.cli("deploy", "--name", "job", self.program)

    def serve(self) -> None:
        def answers() -> Any:
            self.token = (self.data / "token").read_text().strip()
            return self.api("GET", "runs?limit=1").send()

        self.processes.spawn("server", self.binary, "serve", env=self.env)
        until(answers, "hibernal did not start", every=0.005)

    def cli(self, *arguments: object) -> bytes:
        argv = [str(argument) for argument in (self.binary, *arguments)]
        done = subprocess.run(argv, env=clean_environment() | self.env, capture_output=True)
        if done.returncode:
            raise RuntimeError(f"hibernal {arguments[0]}: {done.stderr.decode()}")
        return done.stdout

    def api(self, method: str, path: str, body: object = None) -> Request:
        return Request(PORT, method, f"/v1/{path}", body, {"authorization": f"Bearer {self.token}"})

    def start_with(self, id: str, input: object, query: str = "") -> Request:
        return self.api("POST", f"runs{query}", {"workflow": "job", "id": id, "input": input})

    def call(self, id: str, job: Job) -> Request:
        return self.start_with(id, asdict(job), "?wait=300")

    def start(self, id: str, job: Job) -> Request:
        return self.start_with(id, asdict(job))

    def wake(self, ids: Sequence[str]) -> list[tuple[Request, Request]]:
        return [
            (
                self.api("GET", f"runs/{id}?wait=300"),
                self.api("POST", f"runs/{id}/signals", {"name": "wake"}),
            )
            for id in ids
        ]

    def evict(self, ids: Sequence[str]) -> None:
        self.processes.stop("server")
        self.serve()

    def slept(self, answer: Any) -> float:
        return float(answer["run"]["result"])

    def has(self, status: str) -> bool:
        return bool(self.api("GET", f"runs?status={status}&limit=1").send()["items"])

    def await_parked(self, ids: Sequence[str], every: float = 0.2) -> None:
        def parked(id: str) -> bool:
            run = self.api("GET", f"runs/{id}").send()
            assert run["status"] in ("running", "snoozed", "waiting"), f"it ended early: {run}"
            if run["status"] == "snoozed":  # as it is for a moment at each step
                return datetime.fromisoformat(run["wake_at"]) > datetime.now(UTC)
            return bool(run["status"] == "waiting")

        def all_parked() -> bool:
            return not self.has("running") and all(map(parked, ids[-200:]))

        until(all_parked, "runs did not park", 1800, every)
