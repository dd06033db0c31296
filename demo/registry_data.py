"""What the demo's registry knows beside its names: their holders, and how often they are asked for."""

import io
import zlib
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from core.bulk import to_json
from demo.practice import PracticeDomain, PracticeZone, showcase_pages
from scans.importers.importing import new_import, run_import
from scans.traffic.importing import import_counts
from scans.traffic.reading import QueryCount

ACTOR = "the demo"
_NEXT_SHOP = "sneaker-outlet-sale.test"
_MUCH_VISITED = "riverside-florist.test"


def _row(domain: PracticeDomain, now: datetime) -> dict[str, Any]:
    is_shop = domain.cancelled_days_ago is not None
    row: dict[str, Any] = {
        "domain": domain.name,
        "registrar": domain.registrar,
        "contact": domain.contact,
        "holder id": f"H-{zlib.crc32(domain.contact.encode()) % 100_000:05}",
        "organisation": "Outlet Trading" if is_shop else domain.name.removesuffix(".test").replace("-", " ").title(),
        "country": "GB",
        "verification status": "unverified" if is_shop else "verified",
    }
    if domain.registered_days_ago is not None:
        row["registered"] = now - timedelta(days=domain.registered_days_ago)
    return row


def import_domains(domains: Iterable[PracticeDomain], now: datetime, *, is_whole_zone: bool) -> None:
    listing = io.BytesIO("\n".join(to_json(_row(domain, now)) for domain in domains).encode())
    run_import(new_import("the practice zone", ACTOR, zone="test" if is_whole_zone else ""), listing)


def import_query_counts(domains: Iterable[PracticeDomain]) -> None:
    """Makes up four weeks of counts, which are lower at weekends."""
    today = timezone.now().date()
    counts = []
    for domain in domains:
        usual = 14_000 if domain.name == _MUCH_VISITED else 20 + zlib.crc32(domain.name.encode()) % 300
        for age in range(min(28, domain.registered_days_ago or 0)):
            day = today - timedelta(days=age)
            share = 0.7 if day.weekday() >= 5 else 1
            noise = zlib.crc32(f"{domain.name} {age}".encode()) % (usual // 5)
            counts.append(QueryCount(domain.name, day, round(usual * share) + noise))
    import_counts(counts, ACTOR)


def register_next_shop(zone: PracticeZone, shop: PracticeDomain) -> None:
    """Registers a name for a fake shop's holder. It has no site yet, so only its registration gives it away."""
    pages = showcase_pages.placeholder("Coming soon", "This website is under construction.")
    domain = replace(shop, name=_NEXT_SHOP, delegation="ok", pages=pages, canonical="", registered_days_ago=0)
    zone.add(domain)
    now = timezone.now()
    import_domains([domain], now, is_whole_zone=False)
    import_counts([QueryCount(domain.name, now.date(), 4200)], ACTOR)
