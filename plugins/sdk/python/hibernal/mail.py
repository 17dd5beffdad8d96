"""Mail, sent by the host. Wait for what becomes of it with `hibernal.receipt`."""

from collections.abc import Iterable
from dataclasses import dataclass

from wit_world.imports import mail as host

from ._condition import Condition
from ._errors import call

type Addresses = str | Iterable[str]


@dataclass(frozen=True)
class Attachment:
    file_name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Sent:
    id: str
    accepted: Condition
    """Met when the mail server has taken the message."""


def send(
    subject: str,
    *,
    to: Addresses = (),
    cc: Addresses = (),
    bcc: Addresses = (),
    sender: str | None = None,
    reply_to: str | None = None,
    text: str | None = None,
    html: str | None = None,
    attachments: Iterable[Attachment] = (),
) -> Sent:
    """The message leaves when the run next commits. `sender` is the host's address unless given."""
    message = host.Message(subject)
    for add, addresses in ((message.to, to), (message.cc, cc), (message.bcc, bcc)):
        for address in [addresses] if isinstance(addresses, str) else addresses:
            add(address)
    if sender is not None:
        message.sender(sender)
    if reply_to is not None:
        message.reply_to(reply_to)
    if text is not None:
        message.text(text)
    if html is not None:
        message.html(html)
    for attachment in attachments:
        message.attach(attachment.file_name, attachment.media_type, attachment.content)
    id, accepted = call(host.send, message)
    return Sent(id, Condition(accepted))


def track(message_id: str) -> None:
    """Claims the id of a message sent through a provider's API, to wait for its receipts."""
    call(host.track, message_id)
