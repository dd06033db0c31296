"""Finds who hosts a case's pages. RDAP learns only an IP address from us, and only once an admin allows that."""

import time
from collections.abc import Iterable
from dataclasses import asdict
from datetime import timedelta
from urllib.parse import urlsplit

from django.db.models import Q, QuerySet
from django.utils import timezone

from abuse import case_urls, domain_scans, evidence
from abuse.models import Case, CaseUrl, Hoster, NoticeSettings
from abuse.parties import rdap
from schedules.operations.controls import may_send

VALID_FOR = timedelta(days=7)
RETRY_AFTER = timedelta(minutes=10)
SECONDS_PER_ROUND = 20


def urls_by_address(case: Case) -> dict[str, list[CaseUrl]]:
    """Groups the confirmed URLs that are up by the address that last served each."""
    scan = domain_scans.latest_scans([case.domain]).get(case.domain_id)
    snapshots = [*([scan.snapshot] if scan else []), evidence.snapshot_of(case)]
    chains = [chain for snapshot in snapshots for chain in (snapshot.main, *snapshot.reported) if chain]
    served_by = {hop.url: hop.address for chain in reversed(chains) for hop in chain.hops if hop.address}
    own_addresses = [address for snapshot in snapshots for address in snapshot.addresses]
    own_hosts = (case.domain.name, f"www.{case.domain.name}")
    found: dict[str, list[CaseUrl]] = {}
    for url in case_urls.urls_up(case):
        host = urlsplit(url.url).hostname
        # A page that we could not fetch is where its host is. Another host of the domain may be anywhere.
        on_host = [address for other, address in served_by.items() if urlsplit(other).hostname == host]
        candidates = [served_by.get(url.url), *on_host, *(own_addresses if host in own_hosts else ())]
        if address := next(filter(None, candidates), None):
            found.setdefault(address, []).append(url)
    return found


def known() -> QuerySet[Hoster]:
    """Selects the answers that are recent enough to use, and the failures that are too recent to try again."""
    now = timezone.now()
    return Hoster.objects.filter(
        Q(trouble="", collected_at__gt=now - VALID_FOR) | Q(collected_at__gt=now - RETRY_AFTER)
    )


def _ask(client: rdap.Client, address: str) -> dict[str, object]:
    # Many cases share an address.
    if shared := known().filter(address=address).values("name", "email", "country", "trouble", "collected_at").first():
        return dict(shared)
    try:
        answer = asdict(client.look_up(address)) | {"trouble": ""}
    except rdap.LookupFailed as error:
        answer = {"trouble": str(error)}
    return answer | {"collected_at": timezone.now()}


def look_up(cases: Iterable[Case]) -> None:
    """Asks RDAP for the addresses that it has not been asked for lately. Call it outside a transaction."""
    settings = NoticeSettings.objects.get()
    if not settings.ask_rdap or not may_send():
        return
    client = rdap.Client(settings.rdap_bootstrap_url)
    stop_at = time.monotonic() + SECONDS_PER_ROUND
    for case in cases:
        for address in urls_by_address(case):
            if time.monotonic() > stop_at:
                return
            if not known().filter(domain=case.domain, address=address).exists():
                Hoster.objects.update_or_create(domain=case.domain, address=address, defaults=_ask(client, address))
