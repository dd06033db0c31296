"""Finds domains that share something with a case. Each search walks an index, and stops when its page is full."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet

from abuse import case_urls, page_index, screenshots
from abuse.hunting import commonness, index, indicators, pivots
from abuse.hunting.indicators import Indicator
from abuse.models import Case, CaseTrait, PageTraits
from abuse.risk import related as by_registry
from abuse.snapshots import ScanSnapshot
from classification import profiles
from scans.limits import cutoffs
from scans.models import Domain, Screenshot

PAGE_SIZE = 200
_TITLES = {
    "page": "Near-identical page",
    "screenshot": "Similar screenshot",
    "favicon": "Same favicon",
    "certificate": "Same certificate",
    "address": "Same address",
    "name_server": "Same name server",
    **by_registry.TITLES,
}
_INDICATORS = {kind: f"Same {title}" for kind, title in indicators.TITLES.items() if kind not in _TITLES}


@dataclass(frozen=True, slots=True)
class Pivot:
    """A value of a case's domain, such as its address, by which to look for other domains."""

    kind: str
    value: str

    @property
    def title(self) -> str:
        return _INDICATORS.get(self.kind) or _TITLES[self.kind]

    @property
    def display_value(self) -> str:
        """Returns the value, unless it is a hash."""
        return self.value if self.kind in ("address", "name_server", *_INDICATORS) else ""

    @property
    def searches_whole_zone(self) -> bool:
        """Tells whether all domains are searched, or only those with a case."""
        return self.kind in ("page", "screenshot", "favicon", *_INDICATORS, *by_registry.TITLES)


@dataclass(frozen=True, slots=True)
class RelatedIds:
    """One page of a search."""

    domain_ids: list[int]
    next_after: int | None  # where the next page starts, if there may be one


def pivots_of(case: Case, snapshot: ScanSnapshot) -> list[Pivot]:
    # The main page of a hacked site is the victim's, and copies of it have nothing to do with the abuse.
    labels = snapshot.labels if case_urls.is_about_main_page(case) else {}
    values: dict[str, Sequence[Any]] = {
        "page": [labels.get(page_index.FINGERPRINT)],
        "screenshot": [screenshots.image_hash_of(case)],
        "favicon": [labels.get(page_index.FAVICON)],
        "certificate": [snapshot.certificate],
        "address": snapshot.addresses[:8],
        "name_server": snapshot.name_servers[:8],
    }
    if (icon := labels.get(page_index.FAVICON)) and commonness.is_common(Indicator(indicators.FAVICON, icon)):
        del values["favicon"]
    on_pages = [Pivot(*each) for each in pivots.telling_indicators(case)]
    return [Pivot(kind, value) for kind in values for value in values[kind] if value] + on_pages


def registry_pivots(case: Case, *, with_holder: bool) -> list[Pivot]:
    """Lists the pivots in the registry's data. They have no value, which keeps personal data out of URLs."""
    return [Pivot(kind, "") for kind in by_registry.kinds_of(case, with_holder=with_holder)]


def _registered_alike(case: Case, kind: str, after: int, undecided: bool, limit: int) -> RelatedIds:
    domains = by_registry.domains_like(case, kind).filter(pk__gt=after).exclude(pk=case.domain_id)
    if undecided:
        its_cases = Case.objects.unexpired().current().filter(domain=OuterRef("pk"))
        domains = domains.filter(~Exists(its_cases) | Exists(its_cases.undecided()), active=True)
    return _first_page(domains.annotate(domain_id=F("pk")), limit)


def _first_page(rows: QuerySet[Any], limit: int) -> RelatedIds:
    all_ids = rows.order_by("domain_id").values_list("domain_id", flat=True).distinct()
    ids = list(all_ids[: limit + 1])
    next_after = ids[limit - 1] if len(ids) > limit else None
    return RelatedIds(ids[:limit], next_after)


def _near_duplicates(rows: QuerySet[PageTraits], fingerprint: str, limit: int) -> RelatedIds:
    candidates: dict[int, str] = {}  # fingerprints by domain id
    last_ids = []  # of each band that the limit cut short
    for column, key in zip(PageTraits.BANDS, page_index.band_keys(fingerprint), strict=True):
        in_band = rows.filter(**{column: key}).order_by("domain_id")
        fingerprints = dict(in_band.values_list("pk", "fingerprint")[: limit + 1])
        candidates.update(fingerprints)
        if len(fingerprints) > limit:
            last_ids.append(list(fingerprints)[limit - 1])
    complete_until = min(last_ids, default=None)
    if complete_until is not None:
        candidates = {pk: other for pk, other in candidates.items() if pk <= complete_until}
    ids = sorted(pk for pk, other in candidates.items() if page_index.same_page(fingerprint, other))
    next_after = ids[limit - 1] if len(ids) > limit else complete_until
    return RelatedIds(ids[:limit], next_after)


def find(case: Case, pivot: Pivot, *, after: int = 0, undecided: bool = False, limit: int = PAGE_SIZE) -> RelatedIds:
    """Finds the other domains with this pivot. `undecided` leaves out those whose cases all have a verdict."""
    if pivot.kind in by_registry.TITLES:
        return _registered_alike(case, pivot.kind, after, undecided, limit)
    cutoff = cutoffs()["web"]
    if not pivot.searches_whole_zone:
        rows = CaseTrait.objects.filter(kind=pivot.kind, value=pivot.value, domain__gt=after)
        rows = rows.filter(case__ended_at=None, case__opened_at__gte=cutoff).exclude(domain=case.domain_id)
        rows = rows.exclude(case__evidence__scanned_at__lt=cutoff)
        if undecided:
            rows = rows.filter(case__needs_verdict=True)
        return _first_page(rows, limit)
    pages: QuerySet[Any] = PageTraits.objects.filter(collected_at__gte=cutoff)
    if pivot.kind in _INDICATORS:
        pages = index.rows_with(Indicator(pivot.kind, pivot.value))
    elif pivot.kind == "screenshot":
        pages = Screenshot.objects.filter(collected_at__gte=cutoffs()["content"])
    pages = pages.filter(domain__gt=after, domain__active=True).exclude(domain=case.domain_id)
    if undecided:
        its_cases = Case.objects.current().filter(domain=OuterRef("domain_id"), opened_at__gte=cutoff)
        pages = pages.filter(~Exists(its_cases) | Exists(its_cases.undecided()))
    if pivot.kind in _INDICATORS:
        return _first_page(pages, limit)
    if pivot.kind == "favicon":
        return _first_page(pages.filter(favicon=page_index.key_of(pivot.value)), limit)
    if pivot.kind == "screenshot":
        return RelatedIds(*screenshots.look_alikes(pages, pivot.value, limit))
    return _near_duplicates(pages, pivot.value, limit)


@dataclass(frozen=True, slots=True)
class RelatedDomain:
    domain: Domain
    cases: list[Case]
    title: str
    screenshot: Screenshot | None = None

    @property
    def can_be_decided(self) -> bool:
        return not self.cases or any(case.needs_verdict for case in self.cases)


def describe(domain_ids: Sequence[int], pivot: Pivot | None = None) -> list[RelatedDomain]:
    """Loads each domain with its current cases, its page title and a screenshot."""
    cases = defaultdict(list)
    for case in Case.objects.unexpired().current().filter(domain__in=domain_ids).order_by("-rank"):
        cases[case.domain_id].append(case)
    titles = {pk: current.labels.get("web.title", "") for pk, current in profiles.load(domain_ids).items()}
    domains = Domain.objects.filter(pk__in=domain_ids).order_by("name")
    like = pivot.value if pivot and pivot.kind == "screenshot" else ""
    pictures = screenshots.of_related(domain_ids, [own[0] for own in cases.values()], like)
    return [RelatedDomain(each, cases[each.pk], titles.get(each.pk, ""), pictures.get(each.pk)) for each in domains]


def describe_all(case: Case, pivot: Pivot, *, undecided: bool) -> Iterator[RelatedDomain]:
    """Yields the domains of every page of a search."""
    after: int | None = 0
    while after is not None:
        found = find(case, pivot, after=after, undecided=undecided, limit=PAGE_SIZE)
        yield from describe(found.domain_ids)
        after = found.next_after
