"""Holder data in the domain list and on a domain's page, for those who may see contacts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from classification import search
from scans import holder_search
from scans.models import Domain, Registration
from scans.models.domains import HOLDER_FIELDS


def may_see(request: HttpRequest) -> bool:
    return request.user.has_perm("scans.view_contact")


def _title(field: str) -> str:
    title = str(Registration._meta.get_field(field).verbose_name)  # type: ignore[union-attr]
    return title[0].upper() + title[1:]


def _text(domain: Domain, field: str) -> str:
    value = getattr(getattr(domain, "registration", None), field, None)
    return f"{value:%Y-%m-%d}" if isinstance(value, datetime) else value or ""


def facts(domain: Domain) -> list[tuple[str, str]]:
    """Lists the title and value of each field that is known."""
    return [(_title(field), text) for field in HOLDER_FIELDS if (text := _text(domain, field))]


class HolderColumn:
    def __init__(self, field: str) -> None:
        self.field = self.__name__ = field
        self.short_description = _title(field)

    def __call__(self, domain: Domain) -> str:
        return _text(domain, self.field)


def columns() -> Sequence[Any]:
    return [HolderColumn("holder_id"), HolderColumn("holder_name"), "contact"]


def csv_columns() -> Sequence[Any]:
    return [HolderColumn(field) for field in HOLDER_FIELDS if field not in ("holder_id", "holder_name")]


def finds_holders(text: str) -> bool:
    """Is the search about holders, so that the list should show them?"""
    if not text.strip():
        return False
    is_prefixed = text.strip().partition(":")[0].lower() in holder_search.PREFIXES and ":" in text
    return is_prefixed or holder_search.ids_with_text(text, in_part=search.is_small()).exists()


def by_holder_or_name(domains: QuerySet[Domain], text: str) -> QuerySet[Domain]:
    """Searches the field that the text names, or else names and holders alike. Raises ValueError."""
    if not finds_holders(text):
        return search.by_name(domains, text)
    if wanted := holder_search.prefixed(text):
        return domains.filter(wanted)
    named = search.by_name(Domain.objects.all(), text).values("pk")
    return domains.filter(pk__in=holder_search.ids_with_text(text, in_part=search.is_small()).union(named))
