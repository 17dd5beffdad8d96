"""Checks in a trace of system calls that no answer leaves before its commit is synced.

Each request stores a random mark. The first write to the database's log that has the mark must be
followed by a sync of that file, which must return before the answer's first byte is written.
"""

import re
import secrets
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from adapters.on_hibernal import Hibernal
from builds import Build
from client import Request
from isolation import isolated
from processes import Processes

CLIENTS, ROUNDS, KINDS = 8, 5, 7
STRACE = [
    *("strace", "--follow-forks", "--seccomp-bpf", "--decode-fds=path", "--string-limit=4000000"),
    "--trace=pwrite64,fsync,fdatasync,recvfrom,sendto,writev",
    # A slow sync, so that an answer that does not wait for it is sure to overtake it.
    "--inject=fsync,fdatasync:delay_enter=10ms",
]


def exercise(system: Hibernal) -> None:
    """Each request names its mark in a header. `result` stands for the UUID in the run's result."""

    def send(mark: str, request: Request) -> None:
        replace(request, headers={**request.headers, "x-mark": mark}).send()

    run, name, data, variable, secret = (secrets.token_hex(16) for _ in range(5))
    send(run, system.start_with(run, [{"signal": name}, {"about": None}]))
    with ThreadPoolExecutor(1) as thread:
        waiter = thread.submit(send, "result", system.api("GET", f"runs/{run}?wait=60"))
        send(data, system.api("POST", "events", {"name": "noted", "data": data}))
        send(variable, system.api("PUT", f"variables/{variable}", {"value": 1}))
        send(secret, system.api("PUT", f"secrets/{secret}", {"value": "hush"}))
        other = secrets.token_hex(16)
        send(other, system.api("POST", f"runs/{run}/signals", {"name": other}))
        system.api("POST", f"runs/{run}/signals", {"name": name}).send()
        waiter.result()
    script = [{"pause": "1ms"}, {"about": None}]
    send("result", system.start_with(secrets.token_hex(16), script, "?wait=60"))


def traffic(build: Build, database: str, settings: list[str], processes: Processes) -> None:
    system = build.system(f"script-{database}", processes)
    system.postgres_settings = settings
    system.up()
    with ThreadPoolExecutor(CLIENTS) as threads:
        list(threads.map(exercise, [system] * CLIENTS * ROUNDS))


@dataclass
class Call:
    name: str
    file: str
    text: str
    # The lines of the trace at which it began and returned.
    began: int
    ended: int


def calls(trace: Path) -> Iterator[Call]:
    """In the order in which they returned. One that another interrupted is on two lines."""
    unfinished: dict[str, Call] = {}
    with open(trace) as lines:
        for number, line in enumerate(lines):
            thread, text = line.split(maxsplit=1)
            if start := re.match(r"(\w+)\(\d+<(.*?)>", text):
                call = Call(start[1], start[2], text, number, number)
                if text.endswith("<unfinished ...>\n"):
                    unfinished[thread] = call
                else:
                    yield call
            elif text.startswith("<...") and thread in unfinished:
                call = unfinished.pop(thread)
                yield replace(call, text=call.text + text, ended=number)


def marked_answers(trace: list[Call]) -> Iterator[tuple[str, Call]]:
    asked: dict[str, str] = {}
    for call in trace:
        if call.name == "recvfrom" and (header := re.search(r"x-mark: (\w+)", call.text)):
            asked[call.file] = header[1]
        elif '"HTTP/1.1 2' in call.text and (mark := asked.pop(call.file, None)):
            if mark == "result":
                (mark,) = re.findall(r'idempotency\\":\\"([\w-]+)', call.text)
            yield mark, call


def judge(path: Path) -> tuple[int, int]:
    """How many answers came after their sync, and how many did not."""
    trace = list(calls(path))
    log = [call for call in trace if call.file.endswith(".db-wal") or "/pg_wal/" in call.file]
    writes = [call for call in log if call.name == "pwrite64"]
    syncs = [call for call in log if call.name.endswith("sync") and "= 0" in call.text]

    def is_synced(mark: str, answer: Call) -> bool:
        # PostgreSQL's log has a header on each page, which may cut a mark in two.
        halves = mark[: len(mark) // 2], mark[len(mark) // 2 :]
        write = next(call for call in writes if any(half in call.text for half in halves))
        return any(
            sync.file == write.file and write.ended < sync.began and sync.ended < answer.began
            for sync in syncs
        )

    verdicts = [is_synced(mark, answer) for mark, answer in marked_answers(trace)]
    return verdicts.count(True), verdicts.count(False)


def check_synced(build: Build, scratch: Path) -> bool:
    build.prepare("script")
    answers, passed = CLIENTS * ROUNDS * KINDS, True
    for title, database, settings, expected in [
        ("SQLite", "sqlite", [], (answers, 0)),
        ("PostgreSQL", "postgres", [], (answers, 0)),
        ("PostgreSQL with fsync off, as a control", "postgres", ["--fsync=off"], (0, answers)),
    ]:
        with tempfile.NamedTemporaryFile(dir=scratch) as trace:
            task = partial(traffic, build, database, settings)
            if not isolated(task, scratch, wrapper=[*STRACE, f"--output={trace.name}"]):
                return False
            synced, early = judge(Path(trace.name))
        verdict = "as expected" if (synced, early) == expected else "FAILED"
        print(f"{title}: {synced} of {answers} answers followed their sync, {verdict}")
        passed &= (synced, early) == expected
    return passed
