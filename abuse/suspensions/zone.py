"""Tells whether the zone holds a name: by the last import, and by the DNS scan."""

import re
from datetime import datetime

from abuse import domain_scans
from classification import profiles
from scans.limits import cutoffs
from scans.models import Domain
from scans.probes.dns.facts import DnsFacts

# The statuses that keep a name out of the zone, in EPP's spelling (RFC 5731) or RDAP's (RFC 8056).
_ON_HOLD = re.compile(r"(server|client)[ _-]?hold|\bsuspended\b", re.I)


def is_out_by_import(domain: Domain) -> bool:
    return not domain.active or bool(_ON_HOLD.search(domain.status))


def is_out_by_scan(domain: Domain, since: datetime) -> bool | None:
    """Returns None unless a DNS scan since that time could tell. The parent's own answer counts, not a cache's."""
    current = profiles.load([domain.pk], cutoffs()).get(domain.pk)
    scanned_at = current.sources.observed.get("dns") if current else None
    if not scanned_at or scanned_at < since:
        return None
    scan = domain_scans.latest_scans([domain]).get(domain.pk)
    dns: DnsFacts | None = scan.facts.get("dns") if scan else None
    if not dns:
        return None
    if dns.delegation and dns.delegation.status != "unknown":
        return dns.delegation.status != "ok"
    return {"nxdomain": True, "ok": False}.get(dns.status)
