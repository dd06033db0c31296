"""Stores a domain's state with its case, split by how long each part may be kept."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from django.utils import timezone

from abuse import snapshots
from abuse.domain_scans import DomainScan
from abuse.models import Case, CaseTrait, Evidence, EvidencePage
from abuse.page_index import FINGERPRINT, same_page
from abuse.snapshots import RedirectChain, ScanSnapshot
from classification.inputs import Page
from core import bulk
from scans.limits import cutoffs
from scans.probes.contract import Document
from scans.probes.text import clean

MAX_BODY = 2_000_000
MAX_PAGES = 50  # of one case
_PAGE = "page"  # the kind of pivot that holds the fingerprint of each page that a verdict is about


def store(case: Case, scan: DomainScan) -> None:
    """Saves a scan as the evidence of a case that has none yet."""
    pages = EvidencePage.objects.bulk_create(_page_rows(case, scan))
    Evidence.objects.create(
        case=case,
        scanned_at=scan.at,
        snapshot=bulk.to_json(scan.snapshot),
        reasons=_clean_reasons(scan.plain_labels.get(_reasons_label(case))),
        had_content=bool(pages),
    )
    CaseTrait.objects.bulk_create(_pivot_rows(case, scan.snapshot))


def complete(case: Case, scan: DomainScan) -> bool:
    """Completes evidence that was taken from a scan's interim result. Returns False if there is nothing to add."""
    stored = Evidence.objects.filter(case=case).first()
    if not stored:
        return False
    interim = snapshots.decode(stored.snapshot)
    lacks_main_page = interim.main is not None and interim.main.end == "pending"
    if stored.scanned_at != scan.at and not lacks_main_page:
        return False
    snapshot = replace(scan.snapshot, reported=interim.reported or scan.snapshot.reported)
    if snapshot == interim:
        return False
    known_urls = set(case.pages.values_list("url", flat=True))
    new_pages = [page for page in _page_rows(case, scan) if page.url and page.url not in known_urls]
    EvidencePage.objects.bulk_create(new_pages)
    known_pivots = set(case.traits.values_list("kind", "value"))
    new_pivots = [row for row in _pivot_rows(case, snapshot) if (row.kind, row.value) not in known_pivots]
    CaseTrait.objects.bulk_create(new_pivots)
    stored.snapshot = bulk.to_json(snapshot)
    stored.had_content |= bool(new_pages)
    stored.save(update_fields=["snapshot", "had_content"])
    return True


def snapshot_of(case: Case) -> ScanSnapshot:
    """Returns the snapshot in a case's evidence, or an empty one if it has none or that has expired."""
    stored = case.unexpired_evidence()
    return snapshots.decode(stored.snapshot) if stored else ScanSnapshot()


def pages_of(case: Case) -> list[EvidencePage]:
    """Returns a case's unexpired pages, without their bodies."""
    pages = case.pages.filter(collected_at__gte=cutoffs()["content"])
    return list(pages.defer("body").order_by("id"))


def is_new_page(case: Case, fingerprint: str | None) -> bool:
    """Tells whether a page differs from all those in the case. One that could not be read does not."""
    if fingerprint is None:
        return False
    known = case.traits.filter(kind=_PAGE).values_list("value", flat=True)
    return not any(same_page(fingerprint, each) for each in known)


def new_page(case: Case, source: str, document: Document, at: datetime) -> EvidencePage:
    """Builds the row for a fetched page, without saving it."""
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


def add_page(case: Case, page: EvidencePage) -> None:
    """Saves a page, unless the case has its URL already or is full."""
    known_urls = [each.url for each in pages_of(case)]
    if page.url not in known_urls and len(known_urls) < MAX_PAGES:
        page.save()


def add_crawled_page(
    case: Case, document: Document, score: float | None, reasons: Iterable[str] | None, fingerprint: str | None
) -> None:
    page = new_page(case, EvidencePage.Source.CRAWL, document, timezone.now())
    page.score = score
    page.reasons = _clean_reasons(reasons)
    if case.url_in_evidence and not case.page_url:
        page.save()  # the case takes its URL from this row, even if the scan saw the page too
    else:
        add_page(case, page)
    if fingerprint and is_new_page(case, fingerprint):
        CaseTrait.objects.create(case=case, domain_id=case.domain_id, kind=_PAGE, value=fingerprint)


def flagged_chain(case: Case, scan: DomainScan) -> RedirectChain | None:
    """Finds the redirects to the case's page: a reported page if the reasons name it, or else the main page."""
    reasons = " ".join(scan.labels.get(_reasons_label(case), ()))
    for chain in scan.snapshot.reported:
        if f"{chain.final_url[:300]}." in reasons:
            return chain
    return scan.snapshot.main


def _reasons_label(case: Case) -> str:
    return f"abuse.{case.problem}_reasons"


def _clean_reasons(reasons: Iterable[str] | None) -> list[str]:
    return [clean(reason) for reason in reasons or ()]


def _page_rows(case: Case, scan: DomainScan) -> list[EvidencePage]:
    main_url = scan.snapshot.main.final_url if scan.snapshot.main else ""
    documents = {document.url: document for document in scan.pages[:MAX_PAGES]}
    pages = []
    for url, document in documents.items():
        source = EvidencePage.Source.SCAN if url == main_url else EvidencePage.Source.REPORT
        pages.append(new_page(case, source, document, scan.at))
    # Reasons that quote a page are stored with that page, so that they expire together.
    if reasons := scan.quoting_labels.get(_reasons_label(case)):
        if not pages:
            pages.append(EvidencePage(case=case, collected_at=scan.at, source=EvidencePage.Source.SCAN))
        chain = flagged_chain(case, scan)
        flagged = next((page for page in pages if chain and page.url == chain.final_url), pages[0])
        flagged.reasons = _clean_reasons(reasons)
    return pages


def _pivot_rows(case: Case, snapshot: ScanSnapshot) -> list[CaseTrait]:
    values = {
        "address": snapshot.addresses,
        "name_server": snapshot.name_servers,
        "certificate": [snapshot.certificate],
        _PAGE: [snapshot.labels.get(FINGERPRINT)],
    }
    return [
        CaseTrait(case=case, domain_id=case.domain_id, kind=kind, value=value[:253])
        for kind in values
        for value in values[kind]
        if value
    ]
