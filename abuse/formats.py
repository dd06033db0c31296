"""Writes a confirmed case as an IntelMQ or MISP event, an XARF report, or our webhook's body. None quotes a page."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.utils import timezone

from abuse import case_urls, evidence, xarf
from abuse.incident import Incident
from abuse.models import Case, CaseUrl, Recipient
from abuse.models.cases import Abuse, Origin

_INTELMQ_CLASSES: dict[str, tuple[str, str]] = {
    Abuse.PHISHING: ("fraud", "phishing"),
    Abuse.FAKE_SHOP: ("fraud", "masquerade"),
    Abuse.SCAM: ("fraud", "masquerade"),
    Abuse.COMPROMISED: ("intrusions", "application-compromise"),
    Abuse.IMPERSONATION: ("fraud", "masquerade"),
    Abuse.MALWARE: ("malicious-code", "malware-distribution"),
    Abuse.BOTNET: ("malicious-code", "c2-server"),
    Abuse.OTHER: ("other", "other"),
}


@dataclass(frozen=True, slots=True)
class MispAttribute:
    type: str
    value: str
    to_ids: bool  # lets the receiver block it


def _time(at: datetime | None) -> str:
    return (at or timezone.now()).isoformat(timespec="seconds")


def _intelmq(incident: Incident) -> dict[str, Any]:
    case = incident.case
    taxonomy, kind = _INTELMQ_CLASSES[case.abuse]
    event = {
        "feed.name": "zonewatch",
        "feed.provider": incident.sender,
        "classification.taxonomy": taxonomy,
        "classification.type": kind,
        "classification.identifier": case.abuse.replace("_", "-"),
        "event_description.text": incident.summary,
        "time.source": _time(case.opened_at),
        "time.observation": _time(case.decided_at),
        "source.fqdn": case.domain.name,
        "source.url": incident.url,
        "source.ip": incident.address,
        "tlp": "AMBER",
        "extra.case_id": str(case.pk),
        "extra.event_id": str(incident.id),
        "extra.origin": case.origin,
        "extra.other_urls": incident.urls[1:],
    }
    return {key: value for key, value in event.items() if value}


def _has_path(url: str) -> bool:
    return bool(url.partition("://")[2].partition("/")[2])


def _misp(incident: Incident, recipient: Recipient) -> dict[str, Any]:
    case = incident.case
    is_malicious = case.origin == Origin.MALICIOUS
    # A hacked domain and its front page are a victim's, and an address may be shared, so those are not to be blocked.
    attributes = [
        MispAttribute("domain", case.domain.name, to_ids=is_malicious),
        *(MispAttribute("url", url, to_ids=is_malicious or _has_path(url)) for url in incident.urls),
        MispAttribute("ip-dst", incident.address, to_ids=False),
    ]
    return {
        "Event": {
            "uuid": str(incident.id),
            "info": incident.summary,
            "date": f"{case.opened_at:%Y-%m-%d}",
            "timestamp": str(int((case.decided_at or case.opened_at).timestamp())),
            "published": False,
            "analysis": "2",
            "threat_level_id": "2",
            "distribution": str(recipient.distribution),
            "sharing_group_id": str(recipient.sharing_group or 0),
            "Tag": [{"name": "tlp:amber"}],
            "Attribute": [
                {
                    "uuid": str(uuid.uuid5(incident.id, f"{attribute.type} {attribute.value}")),
                    "type": attribute.type,
                    "category": "Network activity",
                    "value": attribute.value,
                    "to_ids": attribute.to_ids,
                    "distribution": "5",  # the event's, whatever the server's default is
                }
                for attribute in attributes
                if attribute.value
            ],
        }
    }


def _webhook(incident: Incident) -> dict[str, Any]:
    case = incident.case
    return {
        "id": str(incident.id),
        "type": "incident.confirmed",
        "sender": incident.sender,
        "case": case.pk,
        "domain": case.domain.name,
        "abuse": case.abuse,
        "origin": case.origin,
        "url": incident.url or None,
        "urls": incident.urls,
        "address": incident.address or None,
        "seen_at": _time(case.opened_at),
        "confirmed_at": _time(case.decided_at),
        "tlp": "AMBER",
    }


def _incident(case: Case, event_id: uuid.UUID, sender: str) -> Incident:
    urls = [each.url for each in case_urls.urls_up(case)]
    address = evidence.snapshot_of(case).address_of(urls[0] if urls else "")
    return Incident(case, event_id, urls, address, sender)


def event(case: Case, recipient: Recipient, event_id: uuid.UUID, sender: str) -> dict[str, Any]:
    incident = _incident(case, event_id, sender)
    match recipient.format:
        case Recipient.Format.INTELMQ:
            return _intelmq(incident)
        case Recipient.Format.MISP:
            return _misp(incident, recipient)
        case Recipient.Format.XARF:
            return xarf.write(incident)
        case _:
            return _webhook(incident)


def xarf_attachment(case: Case, urls: Sequence[CaseUrl] | None = None, address: str = "") -> str:
    """Returns the XARF report for a notice to a hoster or registrar, as `mail.send` takes it. A reminder has its ID.

    A hoster's is limited to its own URLs and address.
    """
    name = f"{case.domain.name} {case.pk} {case.opened_at.timestamp()} {case.confirmation} xarf {address}"
    incident = _incident(case, uuid.uuid5(uuid.NAMESPACE_DNS, name), "")
    if urls is not None:
        incident = replace(incident, urls=[each.url for each in urls], address=address or incident.address)
    return json.dumps(xarf.write(incident), indent=2)
