"""A small HTTP client. Await a request, or block on it with `.wait()`.

Bodies are held whole in memory, and redirects are not followed.
"""

import json as json_module
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as wasi
from wit_world.imports.poll import Pollable

from hibernal_runtime import loop

from ._errors import Error

_READ_BYTES = 65536
_WRITE_BYTES = 4096  # The most that WASI takes in one blocking write.


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    """Names are in lower case. The values of a repeated name are joined by commas."""
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json_module.loads(self.body)


@dataclass(frozen=True)
class Request:
    """It is sent each time that it is waited for."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes

    def wait(self) -> Response:
        for step in self._exchange():
            if isinstance(step, Response):
                return step
            step.block()
        raise AssertionError("an exchange ends with a response")

    def __await__(self) -> Generator[Any, None, Response]:
        with closing(self._exchange()) as steps:
            for step in steps:
                if isinstance(step, Response):
                    return step
                yield from loop.ready(step).__await__()
        raise AssertionError("an exchange ends with a response")

    def _exchange(self) -> Generator[Pollable | Response]:
        """Yields each pollable to wait for, and then the response."""
        try:
            with self._send() as future:
                with future.subscribe() as answered:
                    yield answered
                result = future.get()
                assert isinstance(result, Ok)
                if isinstance(result.value, Err):
                    raise result.value
                with result.value.value as incoming:
                    response = yield from _receive(incoming)
        except Err as error:
            cause = error.value
            if isinstance(cause, streams.StreamError_LastOperationFailed):
                cause = cause.value.to_debug_string()
            raise Error("http", f"{self.method} {self.url}: {cause}") from None
        yield response

    def _send(self) -> wasi.FutureIncomingResponse:
        url = urlsplit(self.url)
        schemes: dict[str, wasi.Scheme] = {
            "http": wasi.Scheme_Http(),
            "https": wasi.Scheme_Https(),
        }
        if url.scheme not in schemes:
            raise Err("the URL must start with http:// or https://")
        headers = [(name, value.encode()) for name, value in self.headers.items()]
        request = wasi.OutgoingRequest(wasi.Fields.from_list(headers))
        standard = getattr(wasi, f"Method_{self.method.title()}", None)
        request.set_method(standard() if standard else wasi.Method_Other(self.method))
        request.set_scheme(schemes[url.scheme])
        request.set_authority(url.netloc)
        request.set_path_with_query((url.path or "/") + (url.query and f"?{url.query}"))
        body = request.body()
        future = outgoing_handler.handle(request, None)
        with body.write() as stream:
            for start in range(0, len(self.body), _WRITE_BYTES):
                stream.blocking_write_and_flush(self.body[start : start + _WRITE_BYTES])
        wasi.OutgoingBody.finish(body, None)
        return future


def _receive(incoming: wasi.IncomingResponse) -> Generator[Pollable, None, Response]:
    headers: dict[str, str] = {}
    with incoming.headers() as fields:
        for name, value in fields.entries():
            name, text = name.lower(), value.decode("latin-1")
            headers[name] = f"{headers[name]}, {text}" if name in headers else text
    content = bytearray()
    with incoming.consume() as body, body.stream() as stream:
        try:
            while True:
                chunk = stream.read(_READ_BYTES)
                content += chunk
                if not chunk:
                    with stream.subscribe() as readable:
                        yield readable
        except Err as error:
            if not isinstance(error.value, streams.StreamError_Closed):
                raise
    return Response(incoming.status(), headers, bytes(content))


def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | str = b"",
    json: Any = None,
) -> Request:
    """`json`, if given, is the body, and sets the content type."""
    named = {name.lower(): value for name, value in (headers or {}).items()}
    if json is not None:
        body = json_module.dumps(json, separators=(",", ":"))
        named.setdefault("content-type", "application/json")
    return Request(method, url, named, body.encode() if isinstance(body, str) else body)


def get(url: str, *, headers: Mapping[str, str] | None = None) -> Request:
    return request("GET", url, headers=headers)


def post(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | str = b"",
    json: Any = None,
) -> Request:
    return request("POST", url, headers=headers, body=body, json=json)
