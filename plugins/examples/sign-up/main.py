"""Stores whoever signs up, and marks them verified once they confirm by mail."""

from datetime import timedelta
from typing import Any

import hibernal
from hibernal import links, mail, variables


async def run(call: dict[str, Any]) -> dict[str, Any]:
    email = call["body"]["email"]
    variable = f"contact:{email}"
    # Only if unset: anyone can sign an address up, and that must not undo its verification.
    variables.compare_and_set(variable, None, {"email": email, "verified": False})

    url = links.callback("confirm")
    sent = mail.send("Confirm your address", to=email, text=f"Confirm within 3 days:\n\n{url}\n")
    await sent.accepted
    await hibernal.link("confirm").timeout(timedelta(days=3))

    contact = {"email": email, "verified": True}
    variables.set(variable, contact)
    return contact
