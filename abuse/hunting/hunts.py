"""Starts and cancels hunts, and works through one in pieces of a few seconds, each of which is safe to run twice."""

import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from abuse.hunting import stored_pages
from abuse.hunting.conditions import BadCondition, Conditions
from abuse.hunting.index import slot_of
from abuse.hunting.matching import BadRule, Excerpt, Matcher
from abuse.hunting.stored_pages import StoredPage
from abuse.hunting.yara_search import YaraProcess
from abuse.models import Hunt, HuntMatch
from core import bulk
from core.audit import audit
from scans import revisit_lists
from scans.limits import cutoffs
from scans.models import Capture, Domain

log = logging.getLogger(__name__)

STARTED = "hunt started"  # in the audit trail
PIECE_SECONDS = 4.0
MAX_AT_WORK = 2  # hunts, over all workers; the other slots are the scans'
_LEASE = timedelta(minutes=2)
_IDS_AT_ONCE = 5000
_PAGES_AT_ONCE = 500
_BYTES_AT_ONCE = 500_000
_MATCHES_PER_PIECE = 2000  # bounds the memory, and the time for which the database is locked


@dataclass(slots=True)
class Piece:
    position: int
    searched: int = 0
    unreadable: int = 0
    matches: dict[int, Excerpt | None] = field(default_factory=dict)  # by capture id, or else by domain id
    started: float = field(default_factory=time.monotonic)

    @property
    def is_full(self) -> bool:
        return len(self.matches) >= _MATCHES_PER_PIECE or time.monotonic() - self.started >= PIECE_SECONDS


def unexpired() -> QuerySet[Hunt]:
    return Hunt.objects.filter(created_at__gte=cutoffs()["content"])


def matches_of(hunt: Hunt) -> QuerySet[HuntMatch]:
    return hunt.matches.exclude(collected_at__lt=cutoffs()["content"])


@transaction.atomic
def create(conditions: Conditions, actor: str) -> Hunt:
    """Saves a hunt whose conditions have been checked, for the caller to queue. It covers what is stored now."""
    ids = (Capture if conditions.reads_pages else Domain).objects.order_by("pk").values_list("pk", flat=True)
    last = ids.last() or 0
    hunt = Hunt.objects.create(
        conditions=conditions.encode(),
        uses_contacts=conditions.uses_contacts,
        started_by=actor[:200],
        first_id=ids.first() or 1,
        last_id=last,
        position=last,
    )
    audit(actor, STARTED, f"Hunt {hunt.pk}. {conditions.for_audit()}")
    return hunt


def _running(hunt_id: int) -> QuerySet[Hunt]:
    return Hunt.objects.filter(pk=hunt_id, state=Hunt.State.RUNNING)


def _end(hunt_id: int, state: str, error: str = "") -> bool:
    return bool(_running(hunt_id).update(state=state, error=error, finished_at=timezone.now(), leased_until=None))


def cancel(hunt_id: int, actor: str) -> bool:
    """Stops a hunt, which keeps its matches so far. Returns whether it was running."""
    if cancelled := _end(hunt_id, Hunt.State.CANCELLED):
        audit(actor, "hunt cancelled", f"Hunt {hunt_id}.")
    return cancelled


def stalled() -> QuerySet[Hunt]:
    """Selects the hunts whose message or worker may have been lost."""
    now = timezone.now()
    return Hunt.objects.filter(state=Hunt.State.RUNNING).exclude(worked_at__range=(now - _LEASE, now + _LEASE))


def _is_leased() -> Q:
    now = timezone.now()
    return Q(leased_until__gt=now, leased_until__lt=now + 2 * _LEASE)  # a later one is from a clock that was ahead


def must_wait(hunt_id: int, position: int) -> bool:
    """Tells whether this piece is still to do, while other hunts have all the slots that hunts get."""
    at_work = Hunt.objects.filter(_is_leased(), state=Hunt.State.RUNNING).exclude(pk=hunt_id)
    if at_work.count() < MAX_AT_WORK:
        return False
    return bool(_running(hunt_id).filter(position=position).update(worked_at=timezone.now()))


def work(hunt_id: int, position: int) -> int | None:
    """Does the piece that starts at this position. Returns where the next starts, unless there is none for us."""
    now = timezone.now()
    free = _running(hunt_id).filter(position=position).exclude(_is_leased())
    if not free.update(leased_until=now + _LEASE, worked_at=now):
        return None
    hunt = Hunt.objects.get(pk=hunt_id)
    try:
        conditions = Conditions.decode(hunt.conditions)
        piece = _search_pages(hunt, conditions) if conditions.reads_pages else _search_domains(hunt, conditions)
        return _save(hunt, conditions, piece)
    except (BadRule, BadCondition) as error:
        _end(hunt_id, Hunt.State.FAILED, str(error))
    except DatabaseError:
        raise  # the piece is done again when its lease has run out
    except Exception as error:
        log.exception("%s failed", hunt)
        _end(hunt_id, Hunt.State.FAILED, f"The search broke off ({type(error).__name__}). The log has the cause.")
    return None


def _search_domains(hunt: Hunt, conditions: Conditions) -> Piece:
    piece = Piece(hunt.position)
    while piece.position >= hunt.first_id:
        low = piece.position - _IDS_AT_ONCE
        domains = conditions.narrow(Domain.objects.filter(pk__gt=low, pk__lte=piece.position))
        piece.matches |= dict.fromkeys(domains.values_list("pk", flat=True))
        piece.position = low
        if piece.is_full:
            break
    return piece


def _search_pages(hunt: Hunt, conditions: Conditions) -> Piece:
    piece = Piece(hunt.position)
    cutoff = cutoffs()["content"]
    captures = stored_pages.captures(conditions.assets)
    if conditions.indicators or conditions.labels or conditions.registry:
        captures = captures.filter(Exists(conditions.narrow(Domain.objects.filter(pk=OuterRef("domain_id")))))
    with YaraProcess() as yara:
        matcher = conditions.matcher(yara)
        while piece.position >= hunt.first_id:
            low = piece.position - _IDS_AT_ONCE
            locations = stored_pages.unexpired(captures.filter(pk__gt=low, pk__lte=piece.position), cutoff)
            pages = stored_pages.read(locations)
            for group in _groups(pages, piece):
                _search_group(matcher, group, piece)
                if piece.is_full:
                    return piece
            piece.position = low
            if piece.is_full:
                break
    return piece


def _groups(pages: Iterable[StoredPage | None], piece: Piece) -> Iterator[list[StoredPage]]:
    """Gathers pages to search together. Counts those that could not be read."""
    group: list[StoredPage] = []
    size = 0
    for page in pages:
        if page is None:
            piece.unreadable += 1
            continue
        group.append(page)
        size += len(page.body)
        if size >= _BYTES_AT_ONCE or len(group) == _PAGES_AT_ONCE:
            yield group
            group, size = [], 0
    if group:
        yield group


def _search_group(matcher: Matcher, group: list[StoredPage], piece: Piece) -> None:
    excerpts = matcher.search(group)
    piece.matches |= {page.capture_id: excerpt for page, excerpt in zip(group, excerpts, strict=True) if excerpt}
    piece.searched += len(group)
    piece.position = group[-1].capture_id - 1


def _match_rows(conditions: Conditions, piece: Piece) -> list[tuple[Any, ...]]:
    if not conditions.reads_pages:
        now = timezone.now()
        return [(domain_id, "", "", None, now) for domain_id in sorted(piece.matches, reverse=True)]
    # A page that has been erased since it was read is no longer there.
    captures = Capture.objects.filter(pk__in=piece.matches).order_by("-pk")
    rows = list(captures.values_list("pk", "domain_id", "url", "collected_at"))
    revisits = revisit_lists.find({row[1] for row in rows}, captures=piece.matches)
    last_seen = {each.capture: each.collected_at for each in revisits}
    return [(domain_id, slot_of(url), url, piece.matches[pk], last_seen.get(pk, at)) for pk, domain_id, url, at in rows]


@transaction.atomic
def _save(hunt: Hunt, conditions: Conditions, piece: Piece) -> int | None:
    still_ours = _running(hunt.pk).filter(position=hunt.position)
    counts = {"searched": F("searched") + piece.searched, "unreadable": F("unreadable") + piece.unreadable}
    if not still_ours.update(position=piece.position, leased_until=None, worked_at=timezone.now(), **counts):
        return None
    rows = [(hunt.pk, *row) for row in _match_rows(conditions, piece)]
    bulk.insert(HuntMatch, ["hunt", "domain", "slot", "url", "excerpt", "collected_at"], rows, "DO NOTHING")
    if piece.position < hunt.first_id:
        _end(hunt.pk, Hunt.State.DONE)
        return None
    return piece.position
