"""Reads MISP's answer to /events/add, whose status alone does not say whether it has the event."""

import json
import re

REJECTED = "MISP did not take the whole event."
QUOTE = " It said: "
_QUOTED_PLACE = re.compile(r"https?:[^\s\"]*")  # a URL may be content, which expires before the register does


def has_it_already(status: int, location: str, body: bytes) -> bool:
    """Does MISP know the event's UUID? It then answers 404 or 302, with the event's address and a translatable text."""
    points_at_event = re.search(r"/events/(view/)?\d+$", location)
    return 300 <= status < 500 and bool(points_at_event or b"Event already exists" in body)


def complaint(body: bytes) -> str:
    """Returns what the body of a 2xx says is wrong, or ""."""
    try:
        answer = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        answer = None
    if not isinstance(answer, dict):
        return "The answer is not MISP's. It may be a login page."
    event = answer.get("Event")
    errors = answer.get("errors") or (isinstance(event, dict) and event.get("errors"))
    if errors or answer.get("saved") is False:
        words = _QUOTED_PLACE.sub("(address)", json.dumps(errors or answer.get("message"))[:300])
        return f"{REJECTED}{QUOTE}{words}"
    return ""
