"""The workflow on DBOS. Arguments: the database, a port, and the runs to hold back.

DBOS replays pending runs as it launches. A run that is held back stops before its replay until its
event is sent, so that its time has the replay in it, but neither the launch nor the dequeue.
"""

import asyncio
import os
import sys
import time
from dataclasses import dataclass, field
from typing import Any

from dbos import DBOS, SetWorkflowID, WorkflowHandleAsync

from front import Job, announce, serve


@dataclass
class Hold:
    reached: bool = False
    released: asyncio.Event = field(default_factory=asyncio.Event)
    returned: asyncio.Event = field(default_factory=asyncio.Event)


holds = {id: Hold() for id in sys.argv[3:]}
handles: dict[str, WorkflowHandleAsync[float]] = {}


@DBOS.step()
async def step(number: int) -> int:
    return number


@DBOS.workflow()
async def run(job: Job) -> float:
    if hold := holds.get(DBOS.workflow_id or ""):
        hold.reached = True
        await hold.released.wait()
    for number in range(job["steps"]):
        await step(number)
    if job["announce"]:
        announce(DBOS.workflow_id)
    began = time.perf_counter()
    for _ in range(job["sleeps"]):
        await DBOS.sleep_async(job["ms"] / 1000)
    slept = (time.perf_counter() - began) * 1000
    if job["wait"]:
        assert await DBOS.recv_async(timeout_seconds=3600)
    if hold:
        hold.returned.set()
    return slept


async def call(id: str, job: Job) -> Any:
    with SetWorkflowID(id):
        return await run(job)


async def start(id: str, job: Job) -> None:
    with SetWorkflowID(id):
        handle = await DBOS.start_workflow_async(run, job)
    if job["wait"]:
        handles[id] = handle


async def result(id: str, _: Job) -> Any:
    if id in handles:
        return await handles.pop(id).get_result()
    # A recovered run's handle polls, which would add its interval and slow the replay.
    handle: WorkflowHandleAsync[float] = await DBOS.retrieve_workflow_async(id)
    await holds[id].returned.wait()
    return await handle.get_result(polling_interval_sec=0.001)


async def send(id: str, _: Job) -> None:
    await DBOS.send_async(id, True)
    if id in holds:
        holds[id].released.set()


async def idle(id: str, _: Job) -> bool:
    return holds[id].reached


async def main(database: str, port: str) -> None:
    DBOS(
        config={
            "name": "peers",
            "system_database_url": database,
            "application_version": "1",
            "log_level": "ERROR",
            "enable_otlp": False,
        }
    )
    DBOS.launch()
    await serve(int(port), {verb.__name__: verb for verb in (call, start, result, send, idle)})
    os._exit(0)  # at once, leaving runs pending


asyncio.run(main(*sys.argv[1:3]))
