"""Writes an incident as an XARF 4 report."""

import uuid
from email.utils import parseaddr
from typing import Any

from django.conf import settings

from abuse.incident import Incident
from abuse.models.cases import Abuse, Origin
from schedules.operations.controls import current_operator

_MAX_DESCRIPTION = 1000
# XARF's brand_infringement needs the imitated site, which a case does not record.
_TYPES: dict[str, dict[str, str]] = {
    Abuse.PHISHING: {"type": "phishing"},
    Abuse.MALWARE: {"type": "malware"},
    Abuse.FAKE_SHOP: {"type": "fraud", "fraud_type": "shopping"},
    Abuse.SCAM: {"type": "fraud", "fraud_type": "other"},
    Abuse.COMPROMISED: {"type": "remote_compromise", "compromise_type": "other"},
}


def _contact(name: str) -> dict[str, str]:
    operator = current_operator()
    address = parseaddr(settings.ZONEWATCH_MAIL_FROM)[1] or (operator.email if operator else "")
    domain = address.rpartition("@")[2]
    organisation = name or (operator.name if operator else domain)
    return {"org": organisation[:200], "contact": address, "domain": domain}


def _subject(incident: Incident) -> dict[str, str]:
    case = incident.case
    name = case.domain.name
    if case.abuse == Abuse.BOTNET:
        evidence = "An analyst confirmed that the domain serves a botnet."
        return {"category": "infrastructure", "type": "botnet", "c2_server": name, "compromise_evidence": evidence}
    if case.abuse in _TYPES:
        kind = _TYPES[case.abuse]
    elif case.origin == Origin.HACKED:
        kind = {"type": "remote_compromise", "compromise_type": "other"}
    else:
        kind = {"type": "fraud", "fraud_type": "other"}
    return {"category": "content", **kind, "url": incident.url or f"http://{name}/"}


def _description(incident: Incident) -> str:
    """A report has one URL, so the others are named here, as far as they fit."""
    text = f"{incident.summary}."
    for url in incident.urls[1:]:
        if len(longer := f"{text} Also at {url}") <= _MAX_DESCRIPTION:
            text = longer
    return text


def write(incident: Incident) -> dict[str, Any]:
    case = incident.case
    contact = _contact(incident.sender)
    return {
        "xarf_version": "4.2.0",
        "report_id": str(uuid.UUID(int=incident.id.int, version=4)),
        "timestamp": (case.confirmed_at or case.opened_at).isoformat(timespec="seconds"),
        "reporter": contact,
        "sender": contact,
        "source_identifier": incident.address or case.domain.name,
        **_subject(incident),
        "description": _description(incident),
        "tags": [f"abuse:{case.abuse}", f"origin:{case.origin}", f"case:{case.pk}", "tlp:amber"],
    }
