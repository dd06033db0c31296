"""Holder data in the domain list and on a domain's page, for those who may see contacts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.http import HttpRequest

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
