"""HTTP requests: sent one at a time from here, or timed by the client in load.rs."""

import http.client
import json
import math
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from places import CACHE

# In an id, `flood` replaces this with each request's number.
SERIAL = "@@@@@@@@"


@dataclass(frozen=True)
class Request:
    port: int
    method: str
    path: str
    # Bytes go as they are, and anything else but None as JSON.
    body: object = None
    headers: Mapping[str, str] = field(default_factory=dict)

    def encode(self) -> tuple[dict[str, str], bytes]:
        headers = {"host": f"127.0.0.1:{self.port}", "accept": "application/json"}
        if self.body is None:
            body = b""
        elif isinstance(self.body, bytes):
            body = self.body
        else:
            body = json.dumps(self.body).encode()
            headers["content-type"] = "application/json"
        return {**headers, "content-length": str(len(body)), **self.headers}, body

    def raw(self) -> bytes:
        headers, body = self.encode()
        lines = [f"{self.method} {self.path} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        return "\r\n".join(lines).encode() + body

    def fetch(self) -> bytes:
        headers, body = self.encode()
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            connection.request(self.method, self.path, body, headers)
            answer = connection.getresponse()
            content = answer.read()
        if answer.status >= 300:
            raise RuntimeError(f"{self.method} {self.path}: {answer.status} {content[:500]!r}")
        return content

    def send(self) -> Any:
        return json.loads(self.fetch() or "null")


def serial_ids(pattern: str, count: int) -> list[str]:
    return [pattern.replace(SERIAL, f"{number:08}") for number in range(count)]


def percentile(samples: Iterable[float], share: float) -> float:
    ordered = sorted(samples)
    return ordered[math.ceil(share * len(ordered)) - 1]


def _load(requests: Iterable[Request], *arguments: object) -> list[float]:
    argv = [str(argument) for argument in (CACHE / "bin/load", *arguments)]
    plan = b"".join(request.raw() + b"\0" for request in requests)
    return [int(micros) / 1000 for micros in subprocess.check_output(argv, input=plan).split()]


def flood(
    request: Request,
    expected: str = "",
    *,
    connections: int = 64,
    count: int = 10 ** len(SERIAL),
    seconds: float = 86_400,
) -> list[tuple[float, float]]:
    """When each request began and ended, in ms from the start."""
    times = _load([request], "flood", expected, connections, count, round(seconds * 1000))
    return list(zip(times[::2], times[1::2], strict=True))


def time_wakes(pairs: Sequence[tuple[Request, Request]], expected: str, pause: int) -> list[float]:
    """The ms from sending each pair's second request to the answer to its first."""
    return _load((request for pair in pairs for request in pair), "wake", expected, pause)
