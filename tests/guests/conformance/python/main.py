"""See ../README.md for each case's input and output."""

import asyncio
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

import server

import hibernal
from hibernal import http, pause, signal

type Json = dict[str, Any]


def run(input: Json) -> object:
    length = input.get("pause", "")
    match input["case"]:
        case "scenario":
            return scenario(input["url"], length)
        case "fail":
            pause(length).wait()
            print("failing")
            outer(input.get("retryable", False))
        case "concurrent":
            return asyncio.run(concurrent(length))
        case "api":
            return api()
        case "server":
            return server.parent(input["workflow"])
        case "server-child":
            return server.child()
        case "cancelled":
            return server.cancelled()
        case "handover":
            pause(length).wait()
            print("handing over")
            hibernal.run.handover({"case": "handed-over", "count": 7})
        case "handed-over":
            return {"handed_over": hibernal.run.input()["count"]}
        case "parks":
            for _ in range(input["count"]):
                pause(length).wait()
            return {"parks": input["count"]}
        case other:
            raise ValueError(f"no such case: {other}")


def recurse(depth: int, length: str) -> int:
    if depth == 0:
        return 0
    below = recurse(depth - 1, length)
    pause(length).wait()
    return depth + below


def squares(length: str) -> Iterator[int]:
    for n in (1, 2, 3):
        pause(length).wait()
        yield n * n


async def post_total(url: str, total: int) -> http.Response:
    return await http.post(url, json={"total": total})


def scenario(url: str, length: str) -> Json:
    got = http.get(url).wait()
    print("get", got.status)
    total = cleanups = 0
    for lap in (1, 2, 3):
        pause(length).wait()
        total += lap
        print("loop", lap)
    below = recurse(3, length)
    total += below
    print("recursion", below)
    for square in squares(length):
        total += square
        print("generator", square)
    try:
        try:
            print("try")
            pause(length).wait()
            raise RuntimeError("boom")
        finally:
            cleanups += 1
            print("cleanup")
    except BaseException as caught:
        pause(length).wait()
        print("caught", caught)
    posted = asyncio.run(post_total(url, total))
    print("post", posted.status)
    return {"get": got.text, "post": posted.text, "total": total, "cleanups": cleanups}


def outer(retryable: bool) -> NoReturn:
    middle(retryable)


def middle(retryable: bool) -> NoReturn:
    inner(retryable)


def inner(retryable: bool) -> NoReturn:
    if retryable:
        raise hibernal.Failure("the order is lost", retryable=True)
    raise LookupError("the order is lost")


async def concurrent(length: str) -> Json:
    go, timer = asyncio.ensure_future(signal("go")), asyncio.ensure_future(pause(length))
    done, losers = await asyncio.wait([go, timer], return_when=asyncio.FIRST_COMPLETED)
    for loser in losers:
        loser.cancel()
    race = "signal" if go in done else "pause"
    print("race", race)

    order = []

    async def sleeper(units: int) -> None:
        await (asyncio.sleep(0.3) if units == 1 else pause(timedelta(seconds=0.3 * units)))
        print("woke", units)
        order.append(units)

    await asyncio.wait_for(asyncio.gather(sleeper(3), sleeper(1), sleeper(2)), 3600)

    print("waiting")
    signalled, _ = await asyncio.gather(signal("go"), pause(length))
    return {"race": race, "order": order, "payload": signalled.data}


def was_due(condition: hibernal.Condition) -> bool:
    outcome = condition.wait()
    due = outcome.target is not None and outcome.target <= outcome.resumed_at
    return due and outcome.waited >= timedelta(milliseconds=10)


def error_code(attempt: Callable[[], object]) -> str | None:
    try:
        attempt()
    except hibernal.Error as error:
        return error.code
    return None


async def met(condition: hibernal.Condition) -> list[int]:
    return (await condition).met


def api() -> Json:
    hibernal.run.log("info", "api")
    hibernal.run.checkpoint()
    hibernal.run.set_deadline("30d")
    key = hibernal.run.idempotency_key
    pauses = [
        was_due(pause(timedelta(milliseconds=10))),
        was_due(hibernal.pause_amount(0.01, "seconds")),
        was_due(hibernal.pause_random("10ms", "20ms")),
    ]
    moved = hibernal.until(datetime(2020, 1, 1), zone="Europe/Paris", modifiers="+1h", tz_offset=60)
    until = moved.wait().target
    morning = hibernal.at_time("09:00", zone="UTC", business_day=True)
    soon = datetime.now(UTC) + timedelta(milliseconds=300)
    late = signal("never").timeout_at(soon).continue_on_timeout(7).wait()
    return {
        "id": hibernal.run.id(),
        "input": hibernal.run.input()["case"],
        "keys": key("a") == key("a") != key("b"),
        "pauses": pauses,
        "until": until and round(until.timestamp() * 1000),
        "at_time": error_code(morning.timeout("10ms").wait),
        "default": late.data if late.timed_out else None,
        "any": asyncio.run(met(hibernal.any_of(signal("never"), pause("10ms"), timeout="1h"))),
        "all": hibernal.all_of(pause("20ms"), pause("10ms"), timeout="1h").wait().met,
        "refused": error_code(lambda: pause("soon")),
    }
