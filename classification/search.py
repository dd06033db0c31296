"""Finds domains by name, label and finding, in ways that an index can serve."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet

from classification.models.profiles import has_finding, has_label
from classification.registry import label_specs
from scans.limits import cutoffs
from scans.models import Domain
from scans.probes.names import BadName, normalise
from scans.probes.text import clean

_SMALL = 100_000  # domains; up to here a list may read every name


def label_condition(text: str) -> Q:
    """Turns NAME:VALUE into a filter on domains. Raises ValueError."""
    name, colon, value = clean(text).partition(":")
    spec = label_specs().get(name)
    if not colon or not spec or spec.quotes_page:
        raise ValueError(f"{clean(text, 100)!r} is not a label and its value, such as web.status:ok")
    condition = has_label(name, value, "profile__")
    with suppress(ValueError):  # "4.96" may be a version's text or a number
        typed: Any = json.loads(value, parse_constant=str)
        if isinstance(typed, bool | int | float) and abs(typed) < 2**53:
            condition |= has_label(name, typed, "profile__")
    return condition


def with_results(domains: QuerySet[Domain], labels: Iterable[str], findings: Iterable[str]) -> QuerySet[Domain]:
    """Keeps the domains that have all these labels and findings. Raises ValueError."""
    conditions = [*map(label_condition, labels), *(has_finding(clean(code), "profile__") for code in findings)]
    if not conditions:
        return domains
    # A filter would give away an expired label that the purge has not reached yet.
    return domains.filter(*conditions, profile__oldest_at__gte=cutoffs()["web"])


def profiled_after(domain_id: int) -> Q:
    """Selects the profiled domains after this id. Without the second bound, PostgreSQL reads all earlier profiles."""
    return Q(pk__gt=domain_id, profile__pk__gt=domain_id)


def is_small() -> bool:
    return max(Domain.objects.order_by("-pk").values_list("pk", flat=True)[:1], default=0) <= _SMALL


def by_name(domains: QuerySet[Domain], text: str) -> QuerySet[Domain]:
    """Searches names. In a large zone they must start with the text, unless that has a leading *."""
    text = clean(text).strip().lower()
    anywhere = text.startswith("*") or is_small()
    text = text.strip("*").rpartition("://")[2].partition("/")[0]
    with suppress(BadName):
        text = normalise(text)
    if anywhere:
        found = Q(name__contains=text)
    elif connection.vendor == "sqlite":  # whose LIKE ignores case, and so the index
        found = Q(name__gte=text, name__lt=f"{text}~")
    else:
        found = Q(name__startswith=text)
    if text.startswith("www."):
        found |= Q(name=text.removeprefix("www."))
    return domains.filter(found)
