"""Gathers all that a decision on one case needs."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from abuse import evidence, related, snapshots
from abuse.models import Case, EvidencePage
from abuse.models.cases import REPORTED
from abuse.snapshots import Change, Snapshot
from classification.policy import current_thresholds
from classification.signals import abuse_signals

COUNT_UP_TO = 200


class Score(NamedTuple):
    title: str
    then: float | None  # None: not scanned, or it could not tell
    now: float | None
    threshold: float


class Group(NamedTuple):
    trait: related.Trait
    size: int
    more: bool


@dataclass(frozen=True, slots=True)
class Dossier:
    scanned_at: datetime | None  # None while a report waits for its scan
    snapshot: Snapshot
    reasons: list[str]
    origin_reasons: list[str]
    pages: list[EvidencePage]  # the one that the case is about comes first
    content_gone: bool
    rescanned_at: datetime | None  # the latest scan, if it is later than the evidence
    page_skipped: bool  # that scan did not fetch the page that the case is about
    changes: list[Change]
    scores: list[Score]
    groups: list[Group]


def snapshot_of(case: Case) -> Snapshot:
    kept = case.kept_evidence()
    return snapshots.decode(kept.snapshot) if kept else Snapshot()


def _groups(case: Case, snapshot: Snapshot) -> list[Group]:
    found = ((trait, related.find(case, trait, limit=COUNT_UP_TO)) for trait in related.traits_of(case, snapshot))
    return [Group(trait, len(ids), more is not None) for trait, (ids, more) in found if ids]


def gather(case: Case) -> Dossier:
    kept = case.kept_evidence()
    then = snapshots.decode(kept.snapshot) if kept else Snapshot()
    pages, sources = evidence.pages_of(case), EvidencePage.Source
    wanted = sources.REPORT if case.problem == REPORTED else None
    pages.sort(key=lambda page: (not page.reasons, page.source != wanted, -(page.score or 0)))
    latest = evidence.present([case.domain]).get(case.domain_id) if kept else None
    if latest and kept and latest.current.scanned_at <= kept.scanned_at:
        latest = None
    now = snapshots.take(case.domain.name, latest.facts, latest.current.labels) if latest else Snapshot()
    scores = [
        Score(
            abuse_signals()[signal].title,
            then.labels.get(f"abuse.{signal}_score"),
            now.labels.get(f"abuse.{signal}_score"),
            threshold,
        )
        for signal, threshold in current_thresholds().items()
    ]
    return Dossier(
        scanned_at=kept.scanned_at if kept else None,
        snapshot=then,
        reasons=(pages[0].reasons if pages else []) or (kept.reasons if kept else []),
        origin_reasons=then.labels.get("abuse.origin_reasons", []),
        pages=[page for page in pages if page.url],
        content_gone=bool(kept and kept.had_content and all(page.source == sources.CRAWL for page in pages)),
        rescanned_at=latest.current.scanned_at if latest else None,
        page_skipped=bool(latest and not case.is_about_main_page and not now.trail_from(case.page_url)),
        changes=list(snapshots.changes(then, now)),
        scores=scores,
        groups=_groups(case, then),
    )
