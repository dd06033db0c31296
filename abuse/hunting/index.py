"""The index of indicators. Favicons are looked up in `page_index`, which has them already."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from abuse import page_index
from abuse.hunting.indicators import FAVICON, Indicator
from abuse.models import IndexedPage, PageIndicator, PageTraits
from classification import profiles
from core import bulk
from core.clock import is_later
from scans.host_keys import foreign_host_keys
from scans.limits import cutoffs
from scans.probes.render.facts import original_url

LOOKED_UP = "indicator looked up"  # in the audit trail


class PageEntry(NamedTuple):
    """What a scan or a crawl found on one page."""

    slot: str
    url: str
    collected_at: datetime
    indicators: list[Indicator]


class Carrier(NamedTuple):
    domain_id: int
    indicator: Indicator
    url: str  # "" for a favicon
    seen_at: datetime


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


def slot_of(url: str) -> str:
    """Names a page. A scan stores the same one under both schemes, with and without "www.", and as rendered."""
    return _digest(re.sub(r"^https?://(?:www\.)?", "", original_url(url)))


def store(entries: Mapping[int, Sequence[PageEntry]]) -> None:
    """Replaces what the index has for these pages, by domain id. Unchanged indicators are not written again."""
    pages = {(domain_id, each.slot): each for domain_id, some in entries.items() for each in some}
    rows = IndexedPage.objects.filter(domain__in=entries, slot__in={slot for _, slot in pages})
    known = {(row.domain_id, row.slot): row for row in rows.defer("url")}
    urls = [(domain_id, page.url) for (domain_id, _), page in pages.items()]
    hosts = dict(zip(pages, foreign_host_keys(urls), strict=True))
    outdated, confirmed, new = [], [], []
    for key, page in sorted(pages.items()):
        digest = _digest(repr(page.indicators))
        before = known.get(key)
        if before and is_later(before.collected_at, page.collected_at):
            continue
        if before and before.digest == digest:
            confirmed.append((before.pk, page.url, hosts[key], page.collected_at))
            continue
        if before:
            outdated.append(before.pk)
        if page.indicators:
            new.append((*key, page.url, hosts[key], digest, page.collected_at))
    bulk.update(IndexedPage, ["url", "foreign_host", "collected_at"], confirmed)
    if outdated:
        IndexedPage.objects.filter(pk__in=outdated).only("pk").delete()
    columns = ["domain", "slot", "url", "foreign_host", "digest", "collected_at"]
    added = bulk.insert(IndexedPage, columns, new, "DO NOTHING", returning="id, domain_id, slot")
    found = [(pk, domain_id, *each) for pk, domain_id, slot in added for each in pages[domain_id, slot].indicators]
    bulk.insert(PageIndicator, ["page", "domain", "kind", "value"], found)


def unexpired() -> QuerySet[PageIndicator]:
    # As `exclude`, so that no database starts from the index on the time.
    return PageIndicator.objects.exclude(page__collected_at__lt=cutoffs()["content"])


def rows_with(indicator: Indicator) -> QuerySet[Any]:
    """Selects rows that have a `domain_id`. An index gives them in that order."""
    if indicator.kind == FAVICON:
        return PageTraits.objects.filter(favicon=page_index.key_of(indicator.value), collected_at__gte=cutoffs()["web"])
    return unexpired().filter(kind=indicator.kind, value=indicator.value)


def _own_rows(domain: Any, indicators: Sequence[Indicator]) -> QuerySet[PageIndicator]:
    """Selects one domain's rows with any of these. With the domain named twice, either index finds them at once."""
    values = defaultdict(list)
    for each in indicators:
        values[each.kind].append(each.value)
    any_of = Q(*(Q(kind=kind, value__in=some) for kind, some in values.items()), _connector=Q.OR)
    return unexpired().filter(any_of, domain=domain, page__domain=domain)


def carries_any(indicators: Sequence[Indicator]) -> Q:
    """Builds a filter on domains."""
    condition = Q(Exists(_own_rows(OuterRef("pk"), indicators)))
    if keys := [page_index.key_of(each.value) for each in indicators if each.kind == FAVICON]:
        icons = PageTraits.objects.filter(domain=OuterRef("pk"), favicon__in=keys, collected_at__gte=cutoffs()["web"])
        condition |= Q(Exists(icons))
    return condition


def url_with(domain_id: int, indicators: Sequence[Indicator]) -> str:
    """Gives a page of the domain that has one of these, the main page first."""
    rows = _own_rows(domain_id, indicators).order_by("page__slot")
    return rows.values_list("page__url", flat=True).first() or ""


def _carriers(indicator: Indicator, after: int, limit: int) -> list[Carrier]:
    rows = rows_with(indicator).filter(domain__gt=after).order_by("domain_id")
    ids = list(rows.values_list("domain_id", flat=True).distinct()[:limit])
    rows = rows_with(indicator).filter(domain__in=ids)
    if indicator.kind == FAVICON:
        return [Carrier(pk, indicator, "", at) for pk, at in rows.values_list("domain_id", "collected_at")]
    pages = rows.order_by("page__slot").values_list("domain_id", "page__url", "page__collected_at")
    return [Carrier(pk, indicator, url, at) for pk, url, at in pages]


def look_up(indicators: Sequence[Indicator], after: int = 0, limit: int = 100) -> tuple[list[Carrier], int | None]:
    """Gives one page of the domains that carry any of these, and the id after which the next page starts."""
    found: dict[int, Carrier] = {}
    for indicator in indicators:
        for carrier in _carriers(indicator, after, limit + 1):
            found.setdefault(carrier.domain_id, carrier)
    ids = sorted(found)
    return [found[pk] for pk in ids[:limit]], ids[limit - 1] if len(ids) > limit else None


def favicon_in(labels: Mapping[str, Any]) -> list[Indicator]:
    return [Indicator(FAVICON, digest)] if (digest := labels.get(page_index.FAVICON)) else []


def indicators_of(domain_id: int, limit: int) -> list[Indicator]:
    rows = unexpired().filter(page__domain=domain_id).order_by("kind", "value")
    found = [Indicator(*row) for row in rows.values_list("kind", "value").distinct()[:limit]]
    current = profiles.load([domain_id]).get(domain_id)
    return found + favicon_in(current.labels if current else {})
