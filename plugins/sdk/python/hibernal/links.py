"""Unguessable URLs that resume this run.

Mint one by name, send it somewhere, then wait for `hibernal.link`. It works from the run's next
commit.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from wit_world.imports import links as host

from ._errors import call

type Kind = Literal["text", "long-text", "email", "number", "integer", "boolean", "date"]


@dataclass(frozen=True)
class Response:
    """What a callback's caller gets."""

    status: int = 200
    body: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Kind = "text"
    _: KW_ONLY
    required: bool = False


@dataclass(frozen=True)
class Choice:
    """A field whose value is one of `choices`."""

    name: str
    label: str
    choices: Sequence[str]
    _: KW_ONLY
    required: bool = False


def callback(
    name: str,
    *,
    reusable: bool = False,
    method: str | None = None,
    basic_auth: tuple[str, str] | None = None,
    header_auth: tuple[str, str] | None = None,
    signed: str | None = None,
    respond: Response | None = None,
    respond_from_run: bool = False,
) -> str:
    """A URL to `POST` to. The wait's data is `{"method", "query", "headers", "body"}`.

    `basic_auth` is a user and the name of a secret, `header_auth` a header and the name of a
    secret, and `signed` the name of a Standard Webhooks key. A reusable link resumes successive
    waits in order. With `respond_from_run` the caller waits for `Condition.reply`.
    """
    options = host.CallbackOptions()
    if reusable:
        options.reusable()
    if method is not None:
        options.method(method)
    if basic_auth is not None:
        options.basic_auth(*basic_auth)
    if header_auth is not None:
        options.header_auth(*header_auth)
    if signed is not None:
        options.signed(signed)
    if respond is not None:
        options.respond(respond.status, list(respond.headers.items()), respond.body)
    if respond_from_run:
        options.respond_from_run()
    return call(host.callback, name, options)


def _page(title: str, description: str | None) -> host.Page:
    page = host.Page(title)
    if description is not None:
        page.description(description)
    return page


def approval(
    name: str, title: str, *, description: str | None = None, approver: str | None = None
) -> str:
    """Mint one for each approver. The wait's data is `{"approved", "comment", "approver"}`."""
    return call(host.approval, name, approver, _page(title, description))


def form(
    name: str, title: str, fields: Iterable[Field | Choice], *, description: str | None = None
) -> str:
    """The wait's data has the form's fields."""
    page = _page(title, description)
    for each in fields:
        if isinstance(each, Choice):
            page.choice(each.name, each.label, list(each.choices), each.required)
        else:
            page.field(each.name, each.label, each.kind, each.required)
    return call(host.form, name, page)
