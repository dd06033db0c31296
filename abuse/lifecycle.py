"""Opens, finds, locks and ends the rows of cases. `abuse.cases` decides when."""

from collections import defaultdict
from collections.abc import Collection

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from abuse import evidence
from abuse.domain_scans import DomainScan
from abuse.history import add_event
from abuse.models import Case, CaseEvent
from abuse.models.cases import CaseState, Origin
from abuse.ranking import deadline_for, rank_of
from scans.limits import cutoffs
from scans.models import Domain


def end_cases(cases: QuerySet[Case], reason: str) -> None:
    ids = list(cases.filter(ended_at=None).values_list("pk", flat=True))
    ended = Case.objects.filter(pk__in=ids)
    ended.undecided().update(state=CaseState.LAPSED)
    ended.update(ended_at=timezone.now())
    CaseEvent.objects.bulk_create(CaseEvent(case_id=pk, what=reason) for pk in ids)


def _fill_from_scan(case: Case, scan: DomainScan) -> None:
    origin = scan.labels.get("abuse.origin")
    if case.is_undecided and origin in Origin.values:
        case.origin = origin
    if not case.url and (chain := evidence.flagged_chain(case, scan)):
        case.url = chain.start_url
    case.has_evidence = True


def update_from_scan(case: Case, scan: DomainScan) -> None:
    """Saves the origin, URL and rank that follow from new evidence."""
    _fill_from_scan(case, scan)
    case.rank = rank_of(case, scan.domain)
    case.save(update_fields=["origin", "url", "rank"])


def open_case(
    case: Case,
    reason: str,
    *,
    scan: DomainScan | None = None,
    replaces: Case | None = None,
    actor: str = "",
    found_by_crawl: bool = False,
) -> bool:
    """Saves a new case with the scan as its evidence. Returns False if another process has just opened it."""
    if scan:
        if not found_by_crawl:  # a crawl's case shows the last scan only as background
            case.opened_at = min(case.opened_at, scan.at)
        _fill_from_scan(case, scan)
    case.deadline = deadline_for(case.problem)
    case.rank = rank_of(case, case.domain)
    try:
        with transaction.atomic():
            if replaces:
                end_cases(Case.objects.filter(pk=replaces.pk), "A new case has taken its place.")
            case.save()
    except IntegrityError:
        return False
    add_event([case], reason, actor=actor)
    if scan:
        evidence.store(case, scan)
    return True


def current_cases(domain_ids: Collection[int]) -> dict[int, dict[str, Case]]:
    """Returns the current cases by domain id and problem. It ends those that have expired and wait for the purge."""
    found: dict[int, dict[str, Case]] = defaultdict(dict)
    cases = list(Case.objects.current().filter(domain_id__in=domain_ids))
    if not cases:
        return found
    cutoff = cutoffs()["web"]
    for case in cases:
        if case.opened_at < cutoff:
            end_cases(Case.objects.filter(pk=case.pk), "It has expired.")
        else:
            found[case.domain_id][case.problem] = case
    return found


def lock_cases(cases: QuerySet[Case], ids: Collection[int]) -> list[Case]:
    """Locks the unexpired cases with these ids. Their domains come first, by id as in a scan, to avoid a deadlock."""
    domain_ids = Case.objects.filter(pk__in=ids).values("domain")
    domains = Domain.objects.filter(pk__in=domain_ids).order_by("pk")
    list(domains.select_for_update(no_key=True).values_list("pk"))
    chosen = cases.filter(pk__in=ids, opened_at__gte=cutoffs()["web"])
    return list(chosen.select_for_update().order_by("pk"))
