"""A new PostgreSQL server with its default settings, the same for DBOS and for hibernal."""

import os
import pwd
import subprocess
from typing import Any

from processes import Processes, until

PORT = "5432"


def start_postgres(processes: Processes, *settings: str) -> str:
    """Gives its URL."""
    programs = subprocess.check_output(["pg_config", "--bindir"], text=True).strip()
    cluster = processes.data / "postgres"
    cluster.mkdir()
    owner: dict[str, Any] = {}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root
        nobody = pwd.getpwnam("nobody")
        owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        os.chown(cluster, nobody.pw_uid, nobody.pw_gid)
    initdb = [f"{programs}/initdb", "--no-sync", "-EUTF8", "--no-locale", "-Upeers", "-Atrust", "."]
    subprocess.run(initdb, cwd=cluster, stdout=subprocess.DEVNULL, check=True, **owner)
    # Or the first checkpoint and the kernel would write all that out during a measurement.
    subprocess.run(["sync", "--file-system", cluster], check=True)
    address = ["-h", "127.0.0.1", "-p", PORT]
    server = [f"{programs}/postgres", "-D", cluster, *address, "-k", "", *settings]
    processes.spawn("postgres", *server, **owner)
    ready = [f"{programs}/pg_isready", "--quiet", "-Upeers", "-dpostgres", *address]
    until(lambda: subprocess.call(ready) == 0, "PostgreSQL did not start")
    return f"postgresql://peers@127.0.0.1:{PORT}/postgres"
