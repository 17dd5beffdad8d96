"""Times each feature through each interface, at its usual size and at ten times that."""

import json
import secrets
import tempfile
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path

from adapters.on_hibernal import PORT, Hibernal
from builds import Build
from client import SERIAL, Request, flood, serial_ids
from growth import Stopwatch, growth_table
from isolation import isolated
from processes import Processes, until

MIB = 2**20


def console(system: Hibernal) -> Callable[[str], Request]:
    """Signs in as a browser does, and gives the way to a page's data."""
    url, bearer = f"http://127.0.0.1:{PORT}/console/session", f"Bearer {system.token}"
    sign_in = urllib.request.Request(url, method="POST", headers={"authorization": bearer})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sign_in) as answer:
        cookie = answer.headers["set-cookie"].split(";")[0]
        headers = {"cookie": cookie, "x-csrf-token": answer.read().decode()}
    return lambda path: Request(PORT, "GET", f"/console/v1/{path}", headers=headers)


def mcp(system: Hibernal, tool: str, **arguments: object) -> None:
    call = {"name": tool, "arguments": arguments}
    headers = {
        "authorization": f"Bearer {system.token}",
        "accept": "application/json, text/event-stream",
    }
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    answer = Request(PORT, "POST", "/mcp", body, headers).send()
    if "error" in answer or answer["result"].get("isError"):
        raise RuntimeError(f"{tool}: {str(answer)[:500]}")


def park(system: Hibernal, name: str, runs: int) -> None:
    script = [{"event": name, "timeout": "1d"}]
    flood(system.start_with(f"{name}{SERIAL}", script), count=runs)
    system.await_parked(serial_ids(f"{name}{SERIAL}", runs)[-10:], every=0.01)


def settle(system: Hibernal) -> None:
    live = ("waiting", "snoozed", "running")
    until(lambda: not any(map(system.has, live)), "runs did not end", 600, every=0.02)


def read_runs(system: Hibernal, watch: Stopwatch) -> None:
    """Among parked runs. None of these should slow as there are more."""
    run = f"paid{0:08}"
    watch.flat("Start-up", "CLI", partial(system.cli, "--version"))
    for feature, path in {
        "List": "runs",
        "List by status, no match": "runs?status=failed",
        "List by key, no match": "runs?key=none",
        "List by label, no match": "runs?label=none",
        "List workflows": "workflows",
        "Show a run": f"runs/{run}",
        "Timeline": f"runs/{run}/timeline",
    }.items():
        watch.flat(feature, "API", system.api("GET", path).fetch)
    watch.flat("List", "CLI", partial(system.cli, "runs", "list"))
    watch.flat("Show a run", "CLI", partial(system.cli, "runs", "show", run))
    watch.flat("List", "MCP", partial(mcp, system, "list_runs", limit=100))
    watch.flat("Show a run", "MCP", partial(mcp, system, "inspect_run", run=run))
    watch.flat("Count runs", "MCP", partial(mcp, system, "count_runs"))
    metrics = Request(PORT, "GET", "/metrics", headers={"authorization": f"Bearer {system.token}"})
    watch.flat("Metrics", "API", metrics.fetch)
    page = console(system)
    for feature, paths in {
        "Overview": ["counts", "counts/hourly", "counts/wake-ups"],
        "List": ["runs"],
        "Show a run": [f"runs/{run}", f"runs/{run}/timeline", f"runs/{run}/stack"],
        "Inbox": ["inbox"],
    }.items():
        watch.flat(feature, "console", partial(fetch_all, [page(path) for path in paths]))


def fetch_all(requests: list[Request]) -> None:
    for request in requests:
        request.fetch()


def many_runs(system: Hibernal, watch: Stopwatch) -> None:
    runs, folder = watch.size, system.processes.folder
    watch.linear("Start and park them all", "API", partial(park, system, "paid", runs))
    read_runs(system, watch)
    watch.flat("Start and wait", "API", start_and_wait(system, None).fetch)
    watch.flat("Start and wait", "CLI", partial(system.cli, "start", "job", "--wait"))
    watch.flat("Start", "MCP", partial(mcp, system, "start_run", workflow="job"))
    keyed = system.api("POST", "events", {"name": "paid", "key": "none"})
    watch.flat("Event with a key, no match", "API", keyed.fetch)
    watch.linear("List them all", "CLI", partial(system.cli, "runs", "list", "--limit", runs))
    watch.linear("Backup", "CLI", partial(system.cli, "backup", folder / "backup"))
    restore = ("restore", folder / "backup", "--data", folder / "restored")
    watch.linear("Restore", "CLI", partial(system.cli, *restore))

    watch.linear("Event to all", "API", system.api("POST", "events", {"name": "paid"}).fetch)
    watch.linear("From the event until all have ended", "API", partial(settle, system))
    waiting = {"status": "waiting"}
    cancels: dict[str, Callable[[], object]] = {
        "API": system.api("POST", "actions/cancel", {"filter": waiting}).fetch,
        "CLI": partial(system.cli, "runs", "cancel", "--status", "waiting", "--yes"),
        "MCP": partial(mcp, system, "cancel_runs", filter=waiting, confirm=runs),
    }
    for interface, cancel in cancels.items():
        park(system, interface, runs)
        watch.linear("Cancel them all", interface, cancel)
        watch.linear("From the cancel until all have ended", interface, partial(settle, system))


def start_and_wait(system: Hibernal, input: object) -> Request:
    """The script gives back an input that is not a list."""
    body = json.dumps({"workflow": "job", "input": input}).encode()
    return system.api("POST", "runs?wait=60", body)


def payloads(system: Hibernal, watch: Stopwatch) -> None:
    def sizes(limit: int) -> list[tuple[Stopwatch, str]]:
        # Hex compresses only by half. Its quotes count.
        lengths = (100, limit // 100, limit // 10, limit)
        return [(watch.at(size), secrets.token_hex(size)[: size - 2]) for size in lengths]

    def encoded(method: str, path: str, **body: object) -> Callable[[], bytes]:
        return system.api(method, path, json.dumps(body).encode()).fetch

    file = system.processes.folder / "input.json"
    system.start_with("inbox", [{"signal": "never"}]).send()
    for at, text in sizes(16 * MIB):
        file.write_text(json.dumps(text))
        start = ("start", "job", "--wait", "--input", f"@{file}")
        at.linear("Input and result", "API", start_and_wait(system, text).fetch, times=3)
        at.linear("Input and result", "CLI", partial(system.cli, *start), times=3)
        by_mcp = partial(mcp, system, "start_run", workflow="job", input=text)
        at.linear("Input", "MCP", by_mcp, times=3)
        signal = encoded("POST", "runs/inbox/signals", name="other", payload=text)
        at.linear("Signal", "API", signal, times=3)
    for at, text in sizes(MIB):
        at.linear("Event", "API", encoded("POST", "events", name="big", data=text), times=5)
        at.linear("Set a variable", "API", encoded("PUT", "variables/big", value=text), times=5)
        at.linear("Get a variable", "API", system.api("GET", "variables/big").fetch, times=5)
    for at, text in sizes(64 * 1024):
        at.linear("Set a secret", "API", encoded("PUT", "secrets/big", value=text), times=5)


def deploys(build: Build, system: Hibernal, watch: Stopwatch) -> None:
    # The first deploys must not find their machine code in the shared cache.
    (system.data / "compiled").unlink()
    (system.data / "compiled").mkdir()
    for program in ("rust", "python"):
        component = build.programs[program]
        at = watch.at(component.stat().st_size)
        deploy = partial(system.cli, "deploy", "--name", program, component)
        at.linear("First deploy", "CLI", deploy)
        at.linear("The same again", "CLI", deploy)
        again = system.api("PUT", f"workflows/{program}", component.read_bytes())
        at.linear("The same again", "API", again.fetch)


Part = Callable[[Hibernal, Stopwatch], None]


def serve(build: Build, part: Part, watch: Stopwatch, processes: Processes) -> None:
    system = build.system("script-sqlite", processes)
    system.up()
    start_and_wait(system, None).send()
    part(system, watch)


def time_features(build: Build, scratch: Path, runs: int) -> bool:
    for program in ("script", "rust", "python"):
        build.prepare(program)
    tables: list[tuple[str, Part, list[int]]] = [
        ("runs", many_runs, [runs, 10 * runs]),
        ("bytes of payload", payloads, [0]),
        ("bytes of component", partial(deploys, build), [0]),
    ]
    passed = True
    for unit, part, sizes in tables:
        with tempfile.NamedTemporaryFile() as file:
            for size in sizes:
                watch = Stopwatch(Path(file.name), size)
                passed &= isolated(partial(serve, build, part, watch), scratch)
            print(growth_table(Path(file.name), unit), end="\n\n", flush=True)
    return passed
