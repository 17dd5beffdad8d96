"""An asyncio event loop whose only blocking call is one `wasi:io/poll.poll`.

It has no sockets, threads, subprocesses or signal handlers.
"""

import asyncio
import asyncio.base_events
import math
from contextlib import ExitStack
from dataclasses import dataclass

from wit_world.imports import monotonic_clock
from wit_world.imports.poll import Pollable, poll

_LONGEST_TIMER_NS = 2**63 - 1


@dataclass(eq=False)
class _Waiter:
    pollable: Pollable
    can_block: bool
    woken: asyncio.Future[bool]


class _Selector:
    def __init__(self) -> None:
        self.waiters: list[_Waiter] = []

    def select(self, timeout: float | None) -> list[tuple[_Waiter, bool]]:
        """Gives the waiters to wake, and for each whether it is the only one."""
        waiters = self.waiters
        if timeout == 0:
            # Even a poll that returns at once commits the run.
            return [(waiter, False) for waiter in waiters if waiter.pollable.ready()]
        if timeout is None and not waiters:
            raise RuntimeError("deadlock: every task waits, and nothing can wake one")
        if timeout is None and len(waiters) == 1 and waiters[0].can_block:
            return [(waiters[0], True)]
        with ExitStack() as stack:
            pollables = [waiter.pollable for waiter in waiters]
            if timeout is not None:
                # The extra microsecond keeps rounding from waking the loop early.
                length = math.ceil(min(timeout * 1e9 + 1e3, _LONGEST_TIMER_NS))
                timer = monotonic_clock.subscribe_duration(length)
                pollables.append(stack.enter_context(timer))
            ready = poll(pollables)
        return [(waiters[index], False) for index in ready if index < len(waiters)]


class _Loop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._selector = _Selector()

    def _process_events(self, events: list[tuple[_Waiter, bool]]) -> None:
        for waiter, alone in events:
            if not waiter.woken.done():
                waiter.woken.set_result(alone)

    def _write_to_self(self) -> None:
        """There is no other thread to wake the loop from."""


async def ready(pollable: Pollable, *, can_block: bool = False) -> None:
    """Lets other tasks run until `pollable` is ready.

    With `can_block` it also returns when nothing else can ever run, so that the
    caller's own blocking call is the one park.
    """
    loop = asyncio.get_running_loop()
    assert isinstance(loop, _Loop), "only hibernal's event loop can wait for the host"
    # Asked again after each wake: a task that ran first may have taken the message.
    while not pollable.ready():
        waiter = _Waiter(pollable, can_block, loop.create_future())
        loop._selector.waiters.append(waiter)
        try:
            if await waiter.woken:
                return
        finally:
            loop._selector.waiters.remove(waiter)


def install() -> None:
    """Makes this the loop that `asyncio.run` uses."""
    asyncio.new_event_loop = asyncio.events.new_event_loop = _Loop
    # asyncio would otherwise wake a long sleep once a day.
    asyncio.base_events.MAXIMUM_SELECT_TIMEOUT = math.inf  # type: ignore[attr-defined]
