"""Outages of one scan type on one host, and the servers that show them."""

from django.db import models

from scans.scan_types import with_dependents
from schedules.models.controls import Host


class ScanOutage(models.Model):
    """The latest time that a host was shut out of one scan type."""

    host = models.ForeignKey(Host, models.CASCADE, related_name="scan_outages")
    scan_type = models.CharField(max_length=30)
    reason = models.CharField(max_length=200)
    began_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True)
    confirmed_at = models.DateTimeField()  # when a scan last met it
    checked_at = models.DateTimeField()
    rest = models.FloatField()  # seconds until the next check
    postponing = models.BooleanField(default=False)  # no other host could take over, so the schedule leaves it out

    class Meta:
        constraints = [models.UniqueConstraint(fields=["host", "scan_type"], name="one_outage_per_scan_type")]

    def __str__(self) -> str:
        return f"{self.scan_type} outage of {self.host}"


class KnownServer(models.Model):
    """How an address last received a scan type. Those that answered are the controls."""

    class State(models.TextChoices):
        ANSWERING = "answering"
        FAILING = "failing"  # or otherwise unfit to be a control
        UNKNOWN = "unknown"  # first met during an outage

    scan_type = models.CharField(max_length=30)
    address = models.CharField(max_length=45)
    port = models.PositiveIntegerField()
    name = models.CharField(max_length=300)
    state = models.CharField(max_length=10, choices=State)
    seen_by = models.CharField(max_length=253)  # our host
    seen_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan_type", "address"], name="one_server_per_address")]
        indexes = [models.Index(fields=["scan_type", "state", "seen_at"], name="known_server_state")]

    def __str__(self) -> str:
        return f"{self.address} for {self.scan_type}"


def postponed_types() -> set[str]:
    """Lists the scan types that no host can do now. Their domains would otherwise fall due again and again."""
    stages = ScanOutage.objects.filter(postponing=True).values_list("scan_type", flat=True)
    return with_dependents(list(stages))
