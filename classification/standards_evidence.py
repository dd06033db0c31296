"""What the classifiers of the `standards` scan share: telling "absent" from "could not tell"."""

from typing import TypeVar

from classification.pages.walls import has_wall_headers
from classification.results import CouldNotTell, NotApplicable
from scans.probes.standards.facts import FileReply, StandardsFacts

T = TypeVar("T")

_NOT_ASKED = ("deferred", "no_route", "lookup_failed", "robots_denied", "robots_error")
_WITHHELD = (401, 403, 408, 429)  # perhaps only from us


def measured(facts: StandardsFacts, value: T | None, what: str) -> T:
    """Returns a part of the facts. Raises unless the domain resolves and that part could be measured."""
    if facts.status == "nxdomain":
        raise NotApplicable("the domain does not exist")
    if facts.status == "unreachable":
        raise CouldNotTell("the domain does not resolve")
    if value is None:
        raise CouldNotTell(f"{what} could not be tested")
    return value


def require_asked(reply: FileReply) -> None:
    """Raises CouldNotTell unless the reply, or the lack of one, is what anyone would get."""
    if reply.end == "opted_out":
        raise CouldNotTell("the site has opted out, or web scans are held back")
    if reply.end in _NOT_ASKED:
        raise CouldNotTell(reply.detail)
    if reply.status in _WITHHELD or has_wall_headers(reply.status, reply.headers):
        raise CouldNotTell("the server withheld the file")
