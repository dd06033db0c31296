"""Stores a domain's state with its case, split by how long each part may be kept."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime

from abuse import crawled_paths, snapshots
from abuse.domain_scans import DomainScan
from abuse.models import Case, CaseTrait, CaseUrl, Evidence, EvidencePage
from abuse.sightings import Sighting
from abuse.snapshots import ScanSnapshot
from classification import downloads
from classification.inputs import Page
from core import bulk
from scans.limits import cutoffs
from scans.probes.contract import Document
from scans.probes.text import clean

MAX_BODY = 2_000_000
MAX_PAGES = 50  # of one case, and as many again that a signal fires on
_MAX_CHAINS = 20


def store(case: Case, scan: DomainScan) -> None:
    """Saves a scan as the evidence of a case that has none yet."""
    _keep_main_page(case, scan)
    crawled = crawled_paths.crawled_among(case.domain_id, [chain.start_url for chain in scan.snapshot.reported])
    chains = tuple(chain for chain in scan.snapshot.reported if chain.start_url not in crawled)
    snapshot = bulk.to_json(replace(scan.snapshot, reported=chains))
    Evidence.objects.create(case=case, scanned_at=scan.at, snapshot=snapshot, had_content=case.pages.exists())
    CaseTrait.objects.bulk_create(_pivot_rows(case, scan.snapshot))
    case.has_evidence = True
    case.save(update_fields=["has_evidence"])


def complete(case: Case, scan: DomainScan) -> None:
    """Completes evidence that was taken from an interim result, and adds the redirects of newly reported URLs."""
    stored = Evidence.objects.filter(case=case).first()
    if not stored:
        return
    before = snapshots.decode(stored.snapshot)
    is_interim = stored.scanned_at == scan.at or (before.main is not None and before.main.end == "pending")
    new_chains = [chain for chain in scan.snapshot.reported if not before.chain_from(chain.start_url)]
    if new_chains:
        reported = set(case.urls.filter(source=CaseUrl.Source.REPORT).values_list("url", flat=True))
        new_chains = [chain for chain in new_chains if chain.start_url in reported]
    chains = (*before.reported, *new_chains)[:_MAX_CHAINS]
    snapshot = replace(scan.snapshot if is_interim else before, reported=chains)
    if snapshot == before:
        return
    if is_interim:
        _keep_main_page(case, scan)
        known = set(case.traits.values_list("kind", "value"))
        CaseTrait.objects.bulk_create(row for row in _pivot_rows(case, snapshot) if (row.kind, row.value) not in known)
    stored.snapshot = bulk.to_json(snapshot)
    stored.had_content |= case.pages.exists()
    stored.save(update_fields=["snapshot", "had_content"])


def unexpired(case: Case) -> Evidence | None:
    return Evidence.objects.filter(case=case, scanned_at__gte=cutoffs()["web"]).first()


def snapshot_of(case: Case) -> ScanSnapshot:
    """Returns the snapshot in a case's evidence, or an empty one if it has none or that has expired."""
    stored = unexpired(case)
    return snapshots.decode(stored.snapshot) if stored else ScanSnapshot()


def pages_of(case: Case) -> list[EvidencePage]:
    """Returns a case's unexpired pages, without their bodies."""
    pages = case.pages.filter(collected_at__gte=cutoffs()["content"])
    return list(pages.defer("body").order_by("id"))


def keep_page(url: CaseUrl, found: Sighting, reasons: Sequence[str]) -> None:
    """Stores the page that was found at a URL, unless the case is full. Reasons that quote it expire with it."""
    kept = EvidencePage.objects.filter(case=url.case_id, collected_at__gte=cutoffs()["content"])
    if kept.count() >= MAX_PAGES * (2 if found.hits else 1):
        return
    if found.document:
        page = _new_page(url.case_id, url.source, found.document, found.at)
        kept.filter(case_url=None, url=page.url, body=page.body).delete()  # it was there as background
    elif reasons:
        page = EvidencePage(case_id=url.case_id, collected_at=found.at, source=url.source)
    else:
        return
    page.case_url = url
    page.score = url.score
    page.reasons = [clean(reason) for reason in reasons]
    page.save()


def _keep_main_page(case: Case, scan: DomainScan) -> None:
    """Stores the main page as background, unless the case has it."""
    main_url = scan.snapshot.main.final_url if scan.snapshot.main else ""
    document = next((each for each in scan.pages if each.url == main_url), None)
    if document and not case.pages.filter(url=clean(main_url)).exclude(source=EvidencePage.Source.ATTACHED).exists():
        _new_page(case.pk, EvidencePage.Source.SCAN, document, scan.at).save()


def _new_page(case_id: int, source: str, document: Document, at: datetime) -> EvidencePage:
    fetched_at = datetime.fromtimestamp(document.fetched_at, UTC) if document.fetched_at else at
    download = downloads.describe(document)
    return EvidencePage(
        case_id=case_id,
        collected_at=min(at, fetched_at),
        source=source,
        url=clean(document.url),
        status=document.status,
        content_type=clean(document.header("content-type"), 200),
        body=b"" if download else document.body[:MAX_BODY],
        download=asdict(download) if download else None,
        title=Page(document).title or "",
    )


def _pivot_rows(case: Case, snapshot: ScanSnapshot) -> list[CaseTrait]:
    values = {
        "address": snapshot.addresses,
        "name_server": snapshot.name_servers,
        "certificate": (snapshot.certificate,),
    }
    return [
        CaseTrait(case=case, domain_id=case.domain_id, kind=kind, value=value[:253])
        for kind in values
        for value in values[kind]
        if value
    ]
