"""Objects' names: as people type them, and as they read them."""

import ipaddress
import re
from collections.abc import Collection
from contextlib import suppress

from reports.map.extraction import CERTIFICATE
from reports.map.reading import Node
from scans.limits import cutoffs
from scans.models import Certificate
from scans.probes.certificates import describe_certificate
from scans.probes.names import BadName, normalise
from scans.probes.text import clean


def stored_name(text: str) -> str:
    text = clean(text, 500).strip()
    if re.fullmatch(r"as ?[0-9]+", text, re.IGNORECASE):
        return f"AS{text[2:].strip()}"
    if re.fullmatch(r"([0-9a-f]{2}:?){32}", text, re.IGNORECASE):
        return text.lower().replace(":", "")
    with suppress(ValueError):
        return str(ipaddress.ip_network(text, strict=False) if "/" in text else ipaddress.ip_address(text))
    host = text.partition("://")[2].partition("/")[0] if "://" in text else text
    with suppress(BadName):
        return normalise(host)
    return host


def captions(nodes: Collection[Node]) -> dict[Node, str]:
    """Words nodes for display. Names stay A-labels, so none can pass for another. A certificate shows its subject."""
    found = {node: node.name[:12] if node.kind == CERTIFICATE else node.name for node in nodes}
    hashes = [node.name for node in nodes if node.kind == CERTIFICATE]
    if not hashes:
        return found
    for each in Certificate.objects.filter(pk__in=hashes, collected_at__gte=cutoffs()["web"]):
        info = describe_certificate(bytes(each.der))[0]
        if subject := info.subject or next(iter(info.names), ""):
            found[Node(CERTIFICATE, each.pk)] = f"{subject} ({each.pk[:8]})"
    return found
