"""The brands and thresholds as admins have set them."""

from typing import Any

from django.db import connection, transaction

from classification.lookalikes import Brand
from classification.models import Threshold, WatchedBrand
from classification.signals import DEFAULT_BRANDS, AbusePolicy, abuse_signals


def current_thresholds() -> dict[str, float]:
    edited = dict(Threshold.objects.exclude(score=None).values_list("signal", "score"))
    return {name: edited.get(name) or signal.threshold for name, signal in abuse_signals().items()}


def current_policy() -> AbusePolicy:
    """Reads the thresholds and brands. While nobody edits, each call gives an equal policy."""
    rows = WatchedBrand.objects.values_list("name", "keywords", "own_domains")
    brands = tuple(Brand(name, tuple(keywords.split()), tuple(own.split())) for name, keywords, own in rows)
    return AbusePolicy(current_thresholds(), brands)


def add_missing_thresholds() -> None:
    """Gives each signal the row that an admin edits. A plug-in's signal may be newer than the last migration."""
    known = set(Threshold.objects.values_list("signal", flat=True))
    missing = [Threshold(signal=name) for name in abuse_signals() if name not in known]
    Threshold.objects.bulk_create(missing, ignore_conflicts=True)


def install_defaults(**_: Any) -> None:
    """Adds the default rows after a migration. Brands are added only once, so one that an admin removed stays away."""
    if Threshold._meta.db_table not in connection.introspection.table_names():
        return
    with transaction.atomic():
        if not Threshold.objects.exists():
            WatchedBrand.objects.bulk_create(
                WatchedBrand(name=each.name, keywords=" ".join(each.keywords), own_domains=" ".join(each.own_domains))
                for each in DEFAULT_BRANDS
            )
        add_missing_thresholds()
