"""Domains that share something with a case. Every look-up walks an index and stops early, however many there are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from abuse import page_index
from abuse.models import Case, CaseTrait, PageTraits
from abuse.models.cases import UNDECIDED
from abuse.snapshots import Snapshot
from classification import profiles
from scans.limits import cutoffs
from scans.models import Domain

PAGE_SIZE = 200
TITLES = {
    "page": "Near-identical page",
    "favicon": "Same favicon",
    "certificate": "Same certificate",
    "address": "Same address",
    "name_server": "Same name server",
}


class Trait(NamedTuple):
    kind: str
    value: str

    @property
    def title(self) -> str:
        return TITLES[self.kind]

    @property
    def readable(self) -> str:
        """A hash tells a person nothing."""
        return self.value if self.kind in ("address", "name_server") else ""

    @property
    def whole_zone(self) -> bool:
        """Otherwise only domains with a case are found."""
        return self.kind in ("page", "favicon")


class Found(NamedTuple):
    domain_ids: list[int]
    more_after: int | None  # where the next page starts, if there may be one


def traits_of(case: Case, snapshot: Snapshot) -> list[Trait]:
    # Beside a planted page stands a victim's main page, whose twins have nothing to do with the abuse.
    labels = snapshot.labels if case.is_about_main_page else {}
    values: dict[str, Sequence[Any]] = {
        "page": [labels.get(page_index.FINGERPRINT)],
        "favicon": [labels.get(page_index.FAVICON)],
        "certificate": [snapshot.certificate],
        "address": snapshot.addresses[:8],
        "name_server": snapshot.name_servers[:8],
    }
    return [Trait(kind, value) for kind in values for value in values[kind] if value]


def _first(rows: QuerySet[Any], limit: int) -> Found:
    ids = list(rows.order_by("domain_id").values_list("domain_id", flat=True).distinct()[: limit + 1])
    return Found(ids[:limit], ids[limit - 1] if len(ids) > limit else None)


def _near(rows: QuerySet[PageTraits], fingerprint: str, limit: int) -> Found:
    candidates: dict[int, str] = {}
    ends = []  # past the end of a band that was cut short, the candidates are incomplete
    for column, key in zip(PageTraits.KEYS[1:], page_index.band_keys(fingerprint), strict=True):
        band = list(rows.filter(**{column: key}).order_by("domain_id").values_list("pk", "fingerprint")[: limit + 1])
        candidates.update(band)
        ends += [band[limit - 1][0]] if len(band) > limit else []
    end = min(ends, default=None)
    near = sorted(
        pk for pk, other in candidates.items() if pk <= (end or pk) and page_index.same_page(fingerprint, other)
    )
    return Found(near[:limit], near[limit - 1] if len(near) > limit else end)


def find(case: Case, trait: Trait, *, after: int = 0, undecided: bool = False, limit: int = PAGE_SIZE) -> Found:
    """`undecided` leaves out domains whose cases all have a verdict."""
    cutoff = cutoffs()["web"]
    if not trait.whole_zone:
        rows = CaseTrait.objects.filter(kind=trait.kind, value=trait.value, domain__gt=after)
        rows = rows.filter(case__ended_at=None, case__opened_at__gte=cutoff).exclude(domain=case.domain_id)
        rows = rows.exclude(case__evidence__scanned_at__lt=cutoff)
        return _first(rows.filter(case__state__in=UNDECIDED) if undecided else rows, limit)
    pages = PageTraits.objects.filter(pk__gt=after, collected_at__gte=cutoff, domain__active=True)
    pages = pages.exclude(pk=case.domain_id)
    if undecided:
        own = Case.objects.current().filter(domain=OuterRef("pk"), opened_at__gte=cutoff)
        pages = pages.filter(~Exists(own) | Exists(own.undecided()))
    if trait.kind == "favicon":
        return _first(pages.filter(favicon=page_index.key_of(trait.value)), limit)
    return _near(pages, trait.value, limit)


@dataclass(frozen=True, slots=True)
class Relative:
    domain: Domain
    cases: list[Case]
    title: str

    @property
    def can_be_decided(self) -> bool:
        return not self.cases or any(case.is_undecided for case in self.cases)


def describe(domain_ids: Sequence[int]) -> list[Relative]:
    cases = defaultdict(list)
    for case in Case.objects.unexpired().current().filter(domain__in=domain_ids).order_by("-rank"):
        cases[case.domain_id].append(case)
    titles = {pk: current.labels.get("web.title", "") for pk, current in profiles.load(domain_ids).items()}
    domains = Domain.objects.filter(pk__in=domain_ids).order_by("name")
    return [Relative(domain, cases[domain.pk], titles.get(domain.pk, "")) for domain in domains]
