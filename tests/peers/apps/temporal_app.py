"""The workflow on Temporal: a worker and its client. Arguments: the server's address, a port."""

import asyncio
import sys
import time
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.client import Client, WorkflowHandle
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from front import Job, announce, serve


@activity.defn
async def step(number: int) -> int:
    return number


@workflow.defn
class Run:
    woken = False

    @workflow.run
    async def run(self, job: Job) -> float:
        for number in range(job["steps"]):
            await workflow.execute_local_activity(
                step, number, start_to_close_timeout=timedelta(seconds=10)
            )
        if job["announce"]:
            announce(workflow.info().workflow_id)
        began = time.perf_counter()
        for _ in range(job["sleeps"]):
            await workflow.sleep(job["ms"] / 1000)
        slept = (time.perf_counter() - began) * 1000
        if job["wait"]:
            await workflow.wait_condition(lambda: self.woken)
        return slept

    @workflow.signal
    def wake(self) -> None:
        self.woken = True


async def main(address: str, port: str) -> None:
    client = await Client.connect(address)

    async def begin(id: str, job: Job) -> WorkflowHandle[Run, float]:
        return await client.start_workflow(
            Run.run,
            job,
            id=id,
            task_queue="jobs",
            task_timeout=timedelta(seconds=60),
            request_eager_start=True,
        )

    async def call(id: str, job: Job) -> Any:
        return await (await begin(id, job)).result()

    async def start(id: str, job: Job) -> None:
        await begin(id, job)

    async def result(id: str, _: Job) -> Any:
        return await client.get_workflow_handle(id).result()

    async def send(id: str, _: Job) -> None:
        await client.get_workflow_handle(id).signal(Run.wake)

    async def idle(id: str, _: Job) -> bool:
        state = await client.get_workflow_handle(id).describe()
        return not state.raw_description.HasField("pending_workflow_task")

    async with Worker(
        client,
        task_queue="jobs",
        workflows=[Run],
        activities=[step],
        workflow_runner=UnsandboxedWorkflowRunner(),
    ):
        await serve(int(port), {verb.__name__: verb for verb in (call, start, result, send, idle)})


asyncio.run(main(*sys.argv[1:]))
