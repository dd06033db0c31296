"""Finds domains by their holder's data. Callers check the permission `view_contact`: a match gives the data away."""

import re
import string
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from dateutil.relativedelta import relativedelta
from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.db.models.lookups import In

from scans.importers import holder_values
from scans.models import Domain, Registration
from scans.probes.text import clean

# The word before the colon of a search, and the field that it stands for.
PREFIXES = {
    "holder": "holder_id",
    "name": "holder_name",
    "org": "holder_organisation",
    "country": "holder_country",
    "email": "contact",
    "phone": "holder_phone",
    "verification": "verification",
    "tech": "tech_contact",
    "expires": "expires_at",
    "deleted": "deleted_at",
}
IDENTIFYING = ("holder_id", "holder_name", "holder_organisation", "contact", "holder_phone", "tech_contact")
_PERIOD = re.compile(r"([12]\d{3})(?:-(\d\d))?(?:-(\d\d))?", re.ASCII)
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def key_of(field: str, value: str) -> str:
    """Gives what equal values have in common. A spreadsheet drops a phone number's +, so that does not count."""
    if field == "holder_phone":
        return value.removeprefix("+")
    return value.translate(_ASCII_LOWER) if connection.vendor == "sqlite" else value.lower()  # as SQL's lower()


def spellings(field: str, key: str) -> list[str]:
    return [key, f"+{key}"] if field == "holder_phone" else [key]


def _table(field: str) -> QuerySet[Any]:
    return Domain.objects.all() if field == "contact" else Registration.objects.all()


def ids_with(field: str, keys: list[str]) -> QuerySet[Any]:
    """Selects the ids of the domains with one of these keys, in the form that the field's partial index serves."""
    values = [each for key in keys for each in spellings(field, key)]
    return _table(field).exclude(**{field: ""}).filter(In(Lower(field), values)).values("pk")


def _period(text: str) -> tuple[datetime, datetime]:
    if not (match := _PERIOD.fullmatch(text)):
        raise ValueError("write a date as 2027, 2027-03 or 2027-03-25")
    year, month, day = match.groups()
    start = datetime(int(year), int(month or 1), int(day or 1), tzinfo=UTC)
    if day:
        return start, start + relativedelta(days=1)
    return start, start + relativedelta(months=1 if month else 12)


def _ids(field: str, text: str) -> QuerySet[Any]:
    text = " ".join(clean(text, 300).split())
    if field in ("expires_at", "deleted_at"):
        start, end = _period(text)
        return _table(field).filter(**{f"{field}__gte": start, f"{field}__lt": end}).values("pk")
    if "*" in text:
        return _table(field).exclude(**{field: ""}).filter(**{f"{field}__icontains": text.strip("*")}).values("pk")
    if field == "holder_phone":
        with suppress(ValueError):
            text = holder_values.phone_number(text)
    if field == "verification":
        text = holder_values.verification(text)
    return ids_with(field, [key_of(field, text)])


def condition(field: str, text: str) -> Q:
    """Builds a filter on domains: the whole value in any case, or with a * any part of it. Raises ValueError."""
    return Q(pk__in=_ids(field, text))


def prefixed(text: str) -> Q | None:
    """Reads a search such as "phone:+31.201234567". Gives None for any other. Raises ValueError."""
    prefix, colon, value = text.strip().partition(":")
    field = PREFIXES.get(prefix.lower())
    return condition(field, value.strip().strip('"')) if colon and field else None


def ids_with_text(text: str, *, in_part: bool) -> QuerySet[Any]:
    """Selects the domains with this text in any field that identifies a holder. `in_part` is for names only."""
    text = text.strip().strip('"*')
    names = ("holder_name", "holder_organisation") if in_part and text else ()
    first, *others = (_ids(field, f"*{text}" if field in names else text) for field in IDENTIFYING)
    return first.union(*others)
