"""The brands and thresholds as admins have set them."""

from typing import Any

from django.db import connection, transaction

from classification.models import Threshold, WatchedBrand
from classification.signals import DEFAULT_BRANDS, SIGNALS, AbusePolicy, Brand


def current_thresholds() -> dict[str, float]:
    edited = dict(Threshold.objects.exclude(score=None).values_list("signal", "score"))
    return {name: edited.get(name) or signal.threshold for name, signal in SIGNALS.items()}


def current_policy() -> AbusePolicy:
    """Two small queries. While nobody edits, each call gives an equal policy."""
    rows = WatchedBrand.objects.values_list("name", "keywords", "own_domains")
    brands = tuple(Brand(name, tuple(keywords.split()), tuple(own.split())) for name, keywords, own in rows)
    return AbusePolicy(current_thresholds(), brands)


def install_defaults(**_: Any) -> None:
    """After each migration. Brands are added only the first time, so one that an admin removed stays away."""
    if Threshold._meta.db_table not in connection.introspection.table_names():
        return
    with transaction.atomic():
        known = set(Threshold.objects.values_list("signal", flat=True))
        if not known:
            WatchedBrand.objects.bulk_create(
                WatchedBrand(name=each.name, keywords=" ".join(each.keywords), own_domains=" ".join(each.own_domains))
                for each in DEFAULT_BRANDS
            )
        Threshold.objects.bulk_create(Threshold(signal=name) for name in SIGNALS if name not in known)
