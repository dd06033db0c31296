"""What scans collect. Read it through `unexpired`, which hides whatever a late purge has left."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from django.db import connection, models
from django.db.models.functions import Cast

from scans.models.domains import Domain
from scans.packing import unpack


def domain_key() -> "models.ForeignKey[Domain, Domain]":
    """Makes a key to Domain with no constraint, for tables too large to pay for one. Domains are never deleted."""
    return models.ForeignKey(Domain, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")


class Baseline(models.Model):
    """The text that a domain's observations of one kind have in common: see scans.packing.

    It outlives the scan that it came from, but the purge empties each piece with the last observation that has it.
    """

    domain = domain_key()
    collected_at = models.DateTimeField()  # every piece was seen at this time or later
    kind = models.CharField(max_length=30)
    data_class = models.CharField(max_length=30)
    text = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["domain", "data_class", "kind"], name="baseline_domain"),
            models.Index(fields=["data_class", "collected_at"], name="baseline_age"),
        ]

    def __str__(self) -> str:
        return f"baseline {self.pk} of {self.kind}"


def may_mention(text: str) -> models.Q:
    """Builds a filter for the observations whose JSON has this text, which has no comma. It lets some others by."""
    return models.Q(data__contains=text) | models.Q(baseline__text__contains=text)


def host_key_index(field: str, name: str) -> models.Index:
    """Indexes a column of scans.host_keys, which most rows leave empty."""
    return models.Index(fields=[field], name=name, condition=models.Q(**{f"{field}__isnull": False}))


class ObservationQuerySet(models.QuerySet["Observation"]):
    def unexpired(self, cutoffs: dict[str, datetime]) -> "ObservationQuerySet":
        condition = models.Q()
        for name, cutoff in cutoffs.items():
            condition |= models.Q(data_class=name, collected_at__gte=cutoff)
        return self.filter(condition)

    def of_domains(self, domain_ids: Collection[int], data_classes: Collection[str]) -> "ObservationQuerySet":
        rows = self.filter(domain__in=domain_ids)
        if connection.vendor == "postgresql":
            return rows.filter(data_class__in=data_classes)
        # The cast keeps SQLite from the index by age, with which it would read every domain's rows.
        return rows.alias(unindexed=Cast("data_class", models.TextField())).filter(unindexed__in=data_classes)

    def with_json(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        """Yields these fields of each row, and then its JSON. One query reads it all, so no purge comes between."""
        for *values, data, timings, baseline in self.values_list(*fields, "data", "timings", "baseline__text"):
            yield *values, unpack(data, timings, baseline)


class Observation(models.Model):
    """One scan type's facts about one domain. All observations of one scan carry the time of its start.

    Read the facts with `with_json`. On PostgreSQL the table is partitioned by class and time: see scans.partitions.
    """

    LABELS = "labels"  # the kind that holds a scan's labels and findings, without those that quote a page

    pk = models.CompositePrimaryKey("domain_id", "collected_at", "kind", "data_class")
    domain = domain_key()
    collected_at = models.DateTimeField()
    kind = models.CharField(max_length=30)  # a scan type, or LABELS
    data_class = models.CharField(max_length=30)
    data = models.TextField()  # a delta, or with no baseline the JSON itself; "null" when the probe failed
    baseline = models.ForeignKey(
        Baseline, models.DO_NOTHING, null=True, blank=True, db_constraint=False, db_index=False, related_name="+"
    )
    timings = models.TextField(null=True, blank=True)  # noqa: DJ001
    failure = models.CharField(max_length=200, blank=True, db_default="")

    objects = ObservationQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["data_class", "collected_at"], name="observation_age")]

    def __str__(self) -> str:
        return f"{self.kind} at {self.collected_at:%Y-%m-%d %H:%M}"


class Certificate(models.Model):
    sha256 = models.CharField(primary_key=True, max_length=64)
    der = models.BinaryField()
    collected_at = models.DateTimeField(db_index=True)  # when it was last seen, to within a day

    def __str__(self) -> str:
        return self.sha256


class CertificateName(models.Model):
    """A name that a certificate is for, so that an erasure need not read them all. See scans.host_keys."""

    certificate = models.ForeignKey(Certificate, models.CASCADE, db_constraint=False, db_index=False, related_name="+")
    host_key = models.BinaryField(db_index=True)
    pk = models.CompositePrimaryKey("certificate_id", "host_key")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"a name in certificate {self.certificate_id}"


class SharedMeasurement(models.Model):
    """Something that many domains have in common, kept for less than a day. It may hold a page."""

    pk = models.CompositePrimaryKey("host", "scan_type", "key")
    host = models.CharField(max_length=300)
    scan_type = models.CharField(max_length=30)
    key = models.CharField(max_length=32)  # a hash of `name`, which may be too long for an index
    host_key = models.BinaryField(null=True, db_index=True)  # see scans.host_keys
    name = models.TextField()
    value = models.BinaryField()
    collected_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.name
