"""The labels that quote a page. Only a domain's current ones are stored, so their table is a copy of those."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit

from django.db.models import Count, Max
from django.utils import timezone

from classification import profiles
from classification.models import Profile
from classification.reported_urls import public_labels
from classification.search import profiled_after
from reports.export.kinds import LabelColumn, label_columns
from reports.export.tables import DOMAIN, Column, Part, Row, Table, fitted
from scans import revision
from scans.models import Domain

QUOTES = "page_quotes"
_PAGE = 500
_HEAD = (
    DOMAIN,
    Column("collected_at", "timestamp", "When the oldest of the row's quotes was collected, to the second"),
    Column("page_host", "string", "The host of the page, after redirects"),
)


def _host(url: str) -> str | None:
    try:
        return (urlsplit(url).hostname or "").removesuffix(".") or None
    except ValueError:
        return None


def _pages(labels: list[LabelColumn]) -> Iterator[dict[str, list[Row]]]:
    quoting = Domain.objects.filter(profile__quoted_at__isnull=False).order_by("pk")
    last = 0
    while names := dict(quoting.filter(profiled_after(last)).values_list("pk", "name")[:_PAGE]):
        last = max(names)
        rows = []
        for pk, current in profiles.load(names).items():
            found = public_labels(current.labels)
            if times := [current.sources.results[each.classifier].at for each in labels if each.label in found]:
                collected_at = datetime.fromtimestamp(min(times), UTC)
                page_host = _host(found.get("web.final_url", ""))
                quotes = [fitted(found.get(each.label), each.column.type) for each in labels]
                rows.append((names[pk], collected_at, page_host, *quotes))
        yield {QUOTES: rows}


def _labels() -> list[LabelColumn]:
    return [each for each in label_columns(column.name for column in _HEAD) if each.quotes_page]


def quotes_table() -> Table:
    meaning = "One row per domain, with its current labels that quote a page. Its one partition is the day of the copy."
    return Table(QUOTES, "content", meaning, (*_HEAD, *(each.column for each in _labels())), snapshot=True)


def quotes_part() -> Part:
    mark = revision.current(), *Profile.objects.aggregate(Count("quoted_at"), Max("quoted_at")).values()
    pages = partial(_pages, _labels())
    return Part(QUOTES, " ".join(map(str, mark)), [quotes_table()], timezone.now().date(), pages, alone=True)
