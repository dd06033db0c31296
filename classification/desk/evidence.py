"""Keeps a domain's state with its case, split by how long each part may be kept."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from classification import profiles
from classification.desk import snapshots
from classification.desk.twins import FINGERPRINT
from classification.inputs import Page
from classification.models import Case, CaseTrait, Evidence, EvidencePage
from classification.profiles import Current
from frontier import bulk
from scans.clock import horizon
from scans.limits import cutoffs
from scans.models import Capture, Domain
from scans.observations import decode_facts, read_observations
from scans.probes.contract import Document
from scans.probes.text import clean
from scans.warc import read_capture

log = logging.getLogger(__name__)

MAX_BODY = 2_000_000
MAX_PAGES = 50  # of one case
PAGE_TRAIT = "page"  # the fingerprint of each page that a verdict is about


@dataclass
class Sighting:
    """A domain at one scan."""

    domain: Domain
    at: datetime
    facts: Mapping[str, Any]
    current: Current
    read_pages: Callable[[], list[Document]]

    @cached_property
    def parts(self) -> tuple[dict[str, Any], ...]:
        """The labels that quote no page, and those that do. Older ones stay out: a copy would outlive its limit."""
        owners, results, since = profiles.label_owners(), self.current.sources.results, int(self.at.timestamp())
        labels = self.current.labels
        fresh = {name: labels[name] for name in labels if name in owners and results[owners[name][0]][1] >= since}
        return profiles.split_labels(fresh, owners)

    @cached_property
    def labels(self) -> dict[str, Any]:
        return self.parts[0] | self.parts[1]

    @cached_property
    def snapshot(self) -> snapshots.Snapshot:
        return snapshots.take(self.domain.name, self.facts, self.parts[0])

    @cached_property
    def pages(self) -> list[Document]:
        return self.read_pages()


def _stored_page(domain: Domain, facts: Mapping[str, Any], since: datetime) -> list[Document]:
    if not (web := facts.get("web")) or not web.final:
        return []
    captures = Capture.objects.filter(domain=domain, collected_at__range=(since, horizon()), url=web.final.url)
    try:
        return [read_capture(capture) for capture in captures.order_by("-pk")[:1]]
    except OSError:
        log.warning("a stored page could not be read")
        return []


def present(domains: Sequence[Domain]) -> dict[int, Sighting]:
    """By domain id, from the latest stored scans."""
    limits = cutoffs()
    currents = profiles.load([domain.pk for domain in domains], limits)
    times = {
        pk: {kind: at for kind, at in current.sources.observed.items() if kind in ("dns", "web")}
        for pk, current in currents.items()
    }
    stored = read_observations([(pk, at, kind) for pk, each in times.items() for kind, at in each.items()])
    found = {}
    for domain in domains:
        if times.get(domain.pk):
            at, facts = min(times[domain.pk].values()), decode_facts(stored[domain.pk])
            read = partial(_stored_page, domain, facts, max(at, limits["content"]))
            found[domain.pk] = Sighting(domain, at, facts, currents[domain.pk], read)
    return found


def page_row(case: Case, source: str, document: Document, at: datetime) -> EvidencePage:
    fetched_at = datetime.fromtimestamp(document.fetched_at, UTC) if document.fetched_at else at
    return EvidencePage(
        case=case,
        collected_at=min(at, fetched_at),
        source=source,
        url=clean(document.url),
        status=document.status,
        content_type=clean(document.header("content-type"), 200),
        body=document.body[:MAX_BODY],
        title=Page(document).title or "",
    )


def sentences(reasons: Iterable[str] | None) -> list[str]:
    return [clean(reason) for reason in reasons or ()]


def trail_of(case: Case, sighting: Sighting) -> snapshots.Trail | None:
    """The way to the page that the case is about: a reported one if the reasons name it, else the main page."""
    reasons = " ".join(sighting.labels.get(f"abuse.{case.problem}_reasons", ()))
    named = [trail for trail in sighting.snapshot.reported if f"{trail.hops[-1].url[:300]}." in reasons]
    return named[0] if named else sighting.snapshot.main


def keep(case: Case, sighting: Sighting) -> None:
    snapshot, (plain, quotes) = sighting.snapshot, sighting.parts
    main_url = snapshot.main.hops[-1].url if snapshot.main else ""
    sources = EvidencePage.Source
    pages = [
        page_row(case, sources.SCAN if document.url == main_url else sources.REPORT, document, sighting.at)
        for document in {document.url: document for document in sighting.pages[:MAX_PAGES]}.values()
    ]
    if reasons := quotes.get(f"abuse.{case.problem}_reasons"):
        pages = pages or [EvidencePage(case=case, collected_at=sighting.at, source=sources.SCAN)]
        trail = trail_of(case, sighting)
        next((page for page in pages if trail and page.url == trail.hops[-1].url), pages[0]).reasons = sentences(
            reasons
        )
    EvidencePage.objects.bulk_create(pages)
    Evidence.objects.create(
        case=case,
        scanned_at=sighting.at,
        snapshot=bulk.to_json(snapshot),
        reasons=sentences(plain.get(f"abuse.{case.problem}_reasons")),
        had_content=bool(pages),
    )
    traits = {
        "address": snapshot.addresses,
        "name_server": snapshot.name_servers,
        "certificate": [snapshot.certificate],
        PAGE_TRAIT: [plain.get(FINGERPRINT)],
    }
    CaseTrait.objects.bulk_create(
        CaseTrait(case=case, domain_id=case.domain_id, kind=kind, value=value[:253])
        for kind in traits
        for value in traits[kind]
        if value
    )


def pages_of(case: Case) -> list[EvidencePage]:
    """Those that have not expired, without their bodies."""
    return list(case.pages.filter(collected_at__gte=cutoffs()["content"]).defer("body").order_by("id"))
