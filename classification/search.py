"""Finds domains by name, label and finding, in ways that an index can serve."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet

from classification import label_values, risk, versions
from classification.models.profiles import has_finding, has_label, is_up_to_date
from classification.profiles import label_owners
from classification.registry import finding_kinds, finding_owners, label_specs
from classification.version_query import version_condition
from scans import holder_search, zone_size
from scans.limits import cutoffs
from scans.models import Domain
from scans.probes.names import BadName, normalise
from scans.probes.text import clean

_SMALL = 100_000  # domains; up to here a list may read every name


def refuse_range(label: str, value: str) -> None:
    """Raises ValueError for versions that only the filter by version can find. No label has them as its value."""
    product_label = label.removesuffix(versions.SUFFIX)
    if product_label == label or product_label not in versions.product_labels():
        return
    if label_specs()[product_label].many or value.strip().startswith(("<", ">", "=", "below", "above")):
        raise ValueError("Filter by version for this, with a product and a range such as 'wordpress below 6.4.3'")


def _is_unexpired() -> Q:
    """Without this, a filter would give away an expired label that the purge has not reached yet."""
    return Q(profile__oldest_at__gte=cutoffs()["web"])


def profile_condition(name: str, values: Iterable[Any]) -> Q:
    """Selects the domains whose profile has one of these values for a label."""
    either = [has_label(name, value, "profile__", many=label_specs()[name].many) for value in values]
    return Q(*either, _connector=Q.OR) & is_up_to_date(label_owners()[name].classifier, "profile__")


def _label_conditions(texts: Iterable[str]) -> list[Q]:
    """Turns each NAME:VALUE into a filter on domains. Values of one label are alternatives. Raises ValueError."""
    owners = label_owners()
    by_label: dict[str, list[Any]] = defaultdict(list)
    for text in texts:
        name, colon, value = clean(text).partition(":")
        if not colon or name not in owners or owners[name].quotes_page:
            raise ValueError(f"{clean(text, 100)!r} is not a label and its value, such as web.status:ok")
        refuse_range(name, value)
        by_label[name] += label_values.readings(value)
    return [
        risk.with_scores(name, values, profile_condition(name, values) & _is_unexpired())
        for name, values in by_label.items()
    ]


def finding_condition(code: str) -> Q:
    owners = sorted(finding_owners().get(code, ()))
    return has_finding(code, "profile__") & Q(*(is_up_to_date(owner, "profile__") for owner in owners))


def with_results(
    domains: QuerySet[Domain],
    labels: Iterable[str],
    findings: Iterable[str],
    match_any: bool = False,
    ranges: Iterable[str] = (),
) -> QuerySet[Domain]:
    """Keeps the domains that now have all these labels, findings and versions, or any of them. Raises ValueError."""
    others = [finding_condition(clean(code)) for code in findings]
    others += [version_condition(versions.parse(text)) for text in ranges]
    conditions = [*_label_conditions(labels), *(each & _is_unexpired() for each in others)]
    return domains.filter(Q(*conditions, _connector=Q.OR if match_any else Q.AND)) if conditions else domains


def profiled_after(domain_id: int) -> Q:
    """Selects the profiled domains after this id. Without the second bound, PostgreSQL reads all earlier profiles."""
    return Q(pk__gt=domain_id, profile__pk__gt=domain_id)


def is_small() -> bool:
    return zone_size.has_at_most(_SMALL)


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


def finds_holders(text: str) -> bool:
    """Is the search about holders, so that the list should show them?"""
    if not text.strip():
        return False
    is_prefixed = text.strip().partition(":")[0].lower() in holder_search.PREFIXES and ":" in text
    return is_prefixed or holder_search.ids_with_text(text, in_part=is_small()).exists()


def by_holder_or_name(domains: QuerySet[Domain], text: str) -> QuerySet[Domain]:
    """Searches the field that the text names, or else names and holders alike. Raises ValueError."""
    if not finds_holders(text):
        return by_name(domains, text)
    if wanted := holder_search.prefixed(text):
        return domains.filter(wanted)
    named = by_name(Domain.objects.all(), text).values("pk")
    return domains.filter(pk__in=holder_search.ids_with_text(text, in_part=is_small()).union(named))


def describe_filter(key: str, value: str) -> str:
    """Words one of the list's filters."""
    if key == "version":
        label, _, text = value.rpartition(":")
        return clean(f"{label_specs()[label].title if label in label_specs() else 'Version'}: {text}")
    if key == "registrar":
        return f"Registrar: {clean(value) or 'not known'}"
    if key == "finding":
        kind = finding_kinds().get(value)
        return kind.title if kind else clean(value)
    name, _, text = value.partition(":")
    spec = label_specs().get(name)
    words = {"true": "yes", "false": "no"}.get(text, label_values.in_words(text))
    return clean(f"{spec.title if spec else name}: {words}")
