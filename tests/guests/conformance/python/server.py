"""The cases that need a server."""

from typing import Any

import hibernal
from hibernal import children, events, link, links, mail, run, secrets, signal, variables

type Json = dict[str, Any]

SECRET = "conformance"


async def parent(workflow: str) -> Json:
    id = run.id()
    run.set_label("scratch", "soon gone")
    run.set_label("scratch", None)
    return {
        "run": identity(),
        "children": await use_children(workflow, id),
        "events": await use_events(id),
        "variables": await use_variables(f"count:{id}"),
        "secret": len(secrets.get(SECRET)),
        "mail": await use_mail(id),
        "receipt": await use_receipts(f"provider-{id}"),
        "links": await use_links(),
    }


async def child() -> Json:
    first = signal("ask")
    first.reply({"echo": await data(first)})
    second = signal("ask")
    await second
    second.refuse("once is enough")
    return identity()


async def cancelled() -> None:
    run.set_status("waiting")
    try:
        await signal("never")
    except hibernal.Cancelled:
        run.set_status("cleaned up")


def identity() -> Json:
    return {"attempt": run.attempt(), "key": run.business_key(), "parent": run.parent_id()}


async def data(condition: hibernal.Condition) -> Any:
    return (await condition).data


async def error_code(condition: hibernal.Condition) -> str | None:
    try:
        await condition
    except hibernal.Error as error:
        return error.code
    return None


async def use_children(workflow: str, id: str) -> Json:
    key = f"child-{id}"
    child = children.start(workflow, {"case": "server-child"}, key=key)
    reply = await data(events.signal(child, "ask", 21))
    refusal = await error_code(events.signal(child, "ask", 22))
    seen = await data(hibernal.child(child))
    failing = children.start(workflow, {"case": "unknown"})
    for count in (1, 2):
        input = {"case": "parks", "count": count, "pause": "10ms"}
        children.start(workflow, input, group="pair", detached=True)
    pair = await data(hibernal.child_group("pair"))
    return {
        "reply": reply,
        "refusal": refusal,
        "knows": seen["key"] == key and seen["parent"] == id,
        "failed": await error_code(hibernal.child(failing)),
        "group": [ended["result"] for ended in pair],
    }


async def use_events(id: str) -> Json:
    events.publish("paid", {"amount": 5}, key=id)
    events.publish("paid", {"amount": 20.5}, key=id)
    report = await data(events.publish("paid", {"amount": 50}, key=id))
    events.publish(f"ping-{id}", {"n": 1})
    large = hibernal.event("paid", key=id, fields={"amount": "integer"}, filter="event.amount > 10")
    return {
        "reported": isinstance(report, dict),
        "paid": await data(large),
        "ping": await data(hibernal.event(f"ping-{id}")),
    }


async def use_variables(name: str) -> Json:
    swap = variables.compare_and_set
    unset = variables.get(name) is None
    created = [swap(name, None, 1), swap(name, None, 9)]
    first = variables.get(name)
    assert first
    next = hibernal.variable(name)
    second = variables.set(name, 2)
    changed = [await data(next), await data(hibernal.variable(name, after_version=first.version))]
    swapped = [swap(name, first.version, 9), swap(name, second, 3)]
    last = variables.get(name)
    return {
        "unset": unset,
        "created": created,
        "changed": [change["value"] for change in changed],
        "swapped": swapped,
        "value": last and last.value,
    }


async def use_mail(id: str) -> bool:
    sent = mail.send(
        f"Conformance {id}",
        sender="sender@example.com",
        to="to@example.com",
        cc=["cc@example.com"],
        bcc="bcc@example.com",
        reply_to="replies@example.com",
        text="plain words",
        html="<p>rich words</p>",
        attachments=[mail.Attachment("bytes.bin", "application/octet-stream", b"\0\1\xff")],
    )
    await sent.accepted
    return sent.id != ""


async def use_receipts(message_id: str) -> list[Any]:
    mail.track(message_id)
    events.receipt(message_id, "opened")
    await events.receipt(message_id, "delivered", {"code": 250})
    receipt = await data(hibernal.receipt(message_id, "bounced", "delivered"))
    return [receipt["type"], receipt["data"]]


def mint_links() -> None:
    thanks = links.Response(202, "thanks", {"x-hook": "taken"})
    fields: list[links.Field | links.Choice] = [
        links.Field("age", "Age", "integer", required=True),
        links.Choice("size", "Size", ["small", "large"]),
    ]
    urls = {
        "plain": links.callback("plain"),
        "hook": links.callback(
            "hook", reusable=True, method="PUT", basic_auth=("ada", SECRET), respond=thanks
        ),
        "ask": links.callback("ask", header_auth=("x-key", SECRET), respond_from_run=True),
        "signed": links.callback("signed", signed=SECRET),
        "approval": links.approval("approval", "Ship it?", description="Order 7", approver="ada"),
        "form": links.form("form", "Details", fields),
    }
    for name, url in urls.items():
        run.set_label(name, url)
    run.set_status("links")


async def use_links() -> Json:
    mint_links()
    bodies = [(await data(link(name)))["body"] for name in ("plain", "hook", "hook", "signed")]
    asked = link("ask")
    asked.reply({"echo": (await data(asked))["body"]})
    return {
        "bodies": bodies,
        "approval": await data(link("approval")),
        "form": await data(link("form")),
    }
