from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from classification.inputs import Subject
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, NotApplicable, label
from classification.standards_evidence import measured, require_asked
from scans.probes.standards.facts import FileReply, SecurityTxt, StandardsFacts

EXPIRED = FindingKind(
    "web.security_txt_expired",
    "warning",
    "security.txt has expired",
    "Check its contacts, and set Expires to a date within the coming year.",
)
INVALID = FindingKind(
    "web.security_txt_invalid",
    "warning",
    "security.txt is invalid",
    'Serve it as text/plain, with lines such as "Contact: mailto:security@example.org" and '
    '"Expires: 2030-01-31T00:00:00Z" (RFC 9116).',
)


@dataclass(frozen=True)
class SecurityContact:
    state: str | None = label("web.security_txt", "security.txt")
    findings: tuple[Finding, ...] = ()


def _require_an_answer(reply: FileReply) -> None:
    require_asked(reply)
    if reply.end in ("no_address", "forbidden"):
        raise NotApplicable(reply.detail)
    if reply.end == "no_reply" and (reply.may_be_ours or not reply.port_closed):
        raise CouldNotTell("the site gave no reply on port 443")
    if (reply.status or 0) >= 500:
        raise CouldNotTell("the server failed")


def _faults(file: SecurityTxt) -> Iterator[str]:
    if not file.contact_schemes:
        yield "It has no Contact field."
    elif "" in file.contact_schemes:
        yield "A Contact field holds no URI."
    elif "http" in file.contact_schemes:
        yield "A Contact field has an http: address, where https: is required."
    if len(file.expires) != 1:
        yield "It has more than one Expires field." if file.expires else "It has no Expires field."
    elif not file.expires[0]:
        yield "Its Expires field is no date and time in the form of RFC 3339."
    if file.stray_lines:
        yield "It has a line that is neither a field nor a comment."
    if file.reply.media_type != "text/plain":
        yield "It is not served as text/plain."


@classifier("web_security_txt", version=1, findings=[EXPIRED, INVALID])
def classify(facts: StandardsFacts, subject: Subject) -> SecurityContact:
    """Is `/.well-known/security.txt` (RFC 9116), over HTTPS, `valid`, `expired`, `invalid` or `absent`?

    A web page, or text with none of the RFC's fields, is what the site gives for any path, and counts as absent.
    """
    file = measured(facts, facts.security_txt, "security.txt")
    _require_an_answer(file.reply)
    if not file.field_count:
        return SecurityContact("absent")
    if file.reply.truncated:
        raise CouldNotTell("the file was not read to its end")
    if faults := " ".join(_faults(file)):
        return SecurityContact("invalid", (INVALID(f"The site's security.txt breaks the standard. {faults}"),))
    expires = datetime.fromisoformat(file.expires[0])
    if expires < subject.scanned_at:
        return SecurityContact("expired", (EXPIRED(f"The site's security.txt expired on {expires.date()}."),))
    return SecurityContact("valid")
