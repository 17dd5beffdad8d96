"""The thin HTTP front that lets one client drive DBOS and Temporal as it does the others."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from aiohttp import web

Job = dict[str, Any]
Verb = Callable[[str, Job], Awaitable[object]]


def announce(id: object) -> None:
    os.write(1, f"parked {id}\n".encode())


async def serve(port: int, verbs: Mapping[str, Verb]) -> None:
    """Answers `POST /VERB/ID` until SIGINT."""

    async def handle(request: web.BaseRequest) -> web.Response:
        _, verb, id = request.path.split("/")
        job = await request.json() if request.content_length else {}
        return web.json_response(verb == "ping" or await verbs[verb](id, job))

    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGINT, stop.set)
    await loop.create_server(web.Server(handle, access_log=None), "127.0.0.1", port)
    await stop.wait()
