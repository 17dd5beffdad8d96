"""DBOS and Temporal, whose Python applications have the same thin HTTP front."""

import sys
from collections.abc import Sequence
from dataclasses import asdict

from client import Request
from places import CACHE, HERE
from postgres import start_postgres
from processes import until
from system import Job, System

FRONT, TEMPORAL = 8000, 7233


class Fronted(System):
    application: tuple[object, ...]

    def start_worker(self, *arguments: str) -> None:
        self.processes.spawn("worker", sys.executable, *self.application, FRONT, *arguments)
        until(self.post("ping", "-").send, "the application did not start")

    def post(self, verb: str, id: str, job: Job | None = None) -> Request:
        return Request(FRONT, "POST", f"/{verb}/{id}", job and asdict(job))

    def call(self, id: str, job: Job) -> Request:
        return self.post("call", id, job)

    def start(self, id: str, job: Job) -> Request:
        return self.post("start", id, job)

    def wake(self, ids: Sequence[str]) -> list[tuple[Request, Request]]:
        return [(self.post("result", id), self.post("send", id)) for id in ids]

    def await_idle(self, ids: Sequence[str]) -> None:
        for id in ids:
            until(self.post("idle", id).send, f"{id} is still busy")


class Dbos(Fronted):
    def up(self) -> None:
        self.application = (HERE / "apps/dbos_app.py", start_postgres(self.processes))
        self.start_worker()

    def evict(self, ids: Sequence[str]) -> None:
        self.processes.stop("worker")
        self.start_worker(*ids)
        self.await_idle(ids)


class Temporal(Fronted):
    # As shipped, a short timer takes up to a second, and task queues are read at a capped rate.
    SETTINGS = (
        'history.timerProcessorMaxTimeShift="10ms"',
        "history.timerProcessorMaxPollRPS=1000",
        "history.transferProcessorMaxPollRPS=1000",
        "frontend.enableServerVersionCheck=false",
    )

    def up(self) -> None:
        self.processes.spawn(
            "server",
            *(CACHE / "temporal/bin/temporal", "server", "start-dev", "--headless"),
            *("--ip", "127.0.0.1", "--port", TEMPORAL, "--log-level", "error"),
            *("--db-filename", self.processes.data / "temporal.db"),
            *("--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL"),
            *(f"--dynamic-config-value={setting}" for setting in self.SETTINGS),
            env={"TEMPORAL_VERSION_CHECK_DISABLED": "1"},
        )
        started = self.processes.log("server").read_text
        until(lambda: f":{TEMPORAL}" in started(), "Temporal did not start")
        self.application = (HERE / "apps/temporal_app.py", f"127.0.0.1:{TEMPORAL}")
        self.start_worker()

    def evict(self, ids: Sequence[str]) -> None:
        self.await_idle(ids)
        self.processes.stop("worker")  # cleanly, so that the server does not wait for this worker
        self.start_worker()
