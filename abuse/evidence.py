"""Keeps a domain's state with its case, split by how long each part may be kept."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from abuse import snapshots
from abuse.models import Case, CaseTrait, Evidence, EvidencePage
from abuse.page_index import FINGERPRINT
from classification import profiles
from classification.inputs import Page
from classification.profiles import Current
from core import bulk
from core.clock import horizon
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
        main = self.snapshot.main
        sampled_url = main.hops[-1].url if main and main.end == "sampled" else None  # that page is another domain's
        return [page for page in self.read_pages() if page.url != sampled_url]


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


def _page_rows(case: Case, sighting: Sighting) -> list[EvidencePage]:
    main = sighting.snapshot.main
    main_url = main.hops[-1].url if main else ""
    sources = EvidencePage.Source
    pages = [
        page_row(case, sources.SCAN if document.url == main_url else sources.REPORT, document, sighting.at)
        for document in {document.url: document for document in sighting.pages[:MAX_PAGES]}.values()
    ]
    _, quotes = sighting.parts
    if reasons := quotes.get(f"abuse.{case.problem}_reasons"):
        pages = pages or [EvidencePage(case=case, collected_at=sighting.at, source=sources.SCAN)]
        trail = trail_of(case, sighting)
        flagged = next((page for page in pages if trail and page.url == trail.hops[-1].url), pages[0])
        flagged.reasons = sentences(reasons)
    return pages


def _trait_rows(case: Case, snapshot: snapshots.Snapshot) -> list[CaseTrait]:
    traits = {
        "address": snapshot.addresses,
        "name_server": snapshot.name_servers,
        "certificate": [snapshot.certificate],
        PAGE_TRAIT: [snapshot.labels.get(FINGERPRINT)],
    }
    return [
        CaseTrait(case=case, domain_id=case.domain_id, kind=kind, value=value[:253])
        for kind in traits
        for value in traits[kind]
        if value
    ]


def keep(case: Case, sighting: Sighting) -> None:
    pages = EvidencePage.objects.bulk_create(_page_rows(case, sighting))
    plain, _ = sighting.parts
    Evidence.objects.create(
        case=case,
        scanned_at=sighting.at,
        snapshot=bulk.to_json(sighting.snapshot),
        reasons=sentences(plain.get(f"abuse.{case.problem}_reasons")),
        had_content=bool(pages),
    )
    CaseTrait.objects.bulk_create(_trait_rows(case, sighting.snapshot))


def complete(case: Case, sighting: Sighting) -> bool:
    """Adds what evidence from a scan's interim result lacks. Gives False if this scan has nothing to add."""
    if not (kept := Evidence.objects.filter(case=case).first()):
        return False
    early = snapshots.decode(kept.snapshot)
    lacks_main_page = early.main is not None and early.main.end == "pending"
    if kept.scanned_at != sighting.at and not lacks_main_page:
        return False
    snapshot = replace(sighting.snapshot, reported=early.reported or sighting.snapshot.reported)
    if snapshot == early:
        return False
    held = set(case.pages.values_list("url", flat=True))
    pages = [page for page in _page_rows(case, sighting) if page.url and page.url not in held]
    EvidencePage.objects.bulk_create(pages)
    known = set(case.traits.values_list("kind", "value"))
    CaseTrait.objects.bulk_create(each for each in _trait_rows(case, snapshot) if (each.kind, each.value) not in known)
    kept.snapshot = bulk.to_json(snapshot)
    kept.had_content |= bool(pages)
    kept.save(update_fields=["snapshot", "had_content"])
    return True


def pages_of(case: Case) -> list[EvidencePage]:
    """Those that have not expired, without their bodies."""
    return list(case.pages.filter(collected_at__gte=cutoffs()["content"]).defer("body").order_by("id"))
