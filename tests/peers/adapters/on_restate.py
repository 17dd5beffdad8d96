"""Restate: one server node, and the workflow in a Node process."""

from collections.abc import Sequence
from dataclasses import asdict

from client import Request
from places import CACHE, HERE
from processes import Processes, until
from system import Job, System

INGRESS, ADMIN, SERVICE = 8080, 9070, 9080


class Restate(System):
    def __init__(self, processes: Processes) -> None:
        super().__init__(processes)
        self.cold: set[str] = set()

    def up(self) -> None:
        server = next(CACHE.glob("node/node_modules/@restatedev/*/bin/restate-server"))
        self.processes.spawn(
            "server",
            *(server, "--no-logo", "--base-dir", self.processes.data, "--listen-mode", "tcp"),
            *("--bind-ip", "127.0.0.1", "--advertised-host", "127.0.0.1", "--log-filter", "warn"),
            env={"RESTATE_DISABLE_TELEMETRY": "true", "RESTATE_ADMIN__DISABLE_WEB_UI": "true"},
        )
        self.processes.spawn(
            "worker",
            *(CACHE / "nodejs/bin/node", HERE / "apps/restate_app.mjs", CACHE / "node", SERVICE),
            env={"RESTATE_LOGGING": "ERROR", "NODE_ENV": "production"},
        )
        register = Request(ADMIN, "POST", "/deployments", {"uri": f"http://127.0.0.1:{SERVICE}"})
        until(register.send, "Restate did not register the service")
        until(self.start("ping", Job()).send, "Restate did not accept a run")

    def path(self, id: str) -> str:
        return f"{'Cold' if id in self.cold else 'Warm'}/{id}"

    def call(self, id: str, job: Job) -> Request:
        return Request(INGRESS, "POST", f"/{self.path(id)}/run", asdict(job))

    def start(self, id: str, job: Job) -> Request:
        if job.cold:
            self.cold.add(id)
        return Request(INGRESS, "POST", f"/{self.path(id)}/run/send", asdict(job))

    def wake(self, ids: Sequence[str]) -> list[tuple[Request, Request]]:
        awakeables = self.announced()
        return [
            (
                Request(INGRESS, "GET", f"/restate/workflow/{self.path(id)}/attach"),
                Request(INGRESS, "POST", f"/restate/awakeables/{awakeables[id]}/resolve", True),
            )
            for id in ids
        ]

    def evict(self, ids: Sequence[str]) -> None:
        query = "select target_service_key as id from sys_invocation where status = 'suspended'"
        suspended = Request(ADMIN, "POST", "/query", {"query": query})
        until(
            lambda: set(ids) <= {row["id"] for row in suspended.send()["rows"]},
            "the runs were not suspended",
            every=0.3,
        )
