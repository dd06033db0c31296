"""Long lists that someone reported, which a worker turns into reports piece by piece."""

from collections import Counter

from django.db import models
from django.utils import timezone


class ReportList(models.Model):
    source = models.CharField(max_length=200)
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    is_stored = models.BooleanField(default=False)  # all its entries are in, so work on it may start
    worked_at = models.DateTimeField(null=True, blank=True)  # shows that a worker has it
    finished_at = models.DateTimeField(null=True, blank=True)
    total = models.PositiveIntegerField()  # reports to make
    saved = models.PositiveIntegerField(default=0)
    dropped = models.JSONField(default=dict)  # counts, by reason

    class Meta:
        default_permissions = ()  # those of reports apply

    def __str__(self) -> str:
        return f"list {self.pk}"

    @property
    def dropped_by_count(self) -> list[tuple[str, int]]:
        return Counter(self.dropped).most_common()


class WaitingReport(models.Model):
    """An entry of a list. It is deleted as it becomes a report."""

    report_list = models.ForeignKey(ReportList, models.CASCADE, related_name="waiting")
    name = models.CharField(max_length=253)
    zone_id = models.BigIntegerField(null=True)
    url = models.TextField(blank=True)
    note = models.TextField(blank=True)
    threat = models.TextField(blank=True)
    created_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.url or self.name


class DroppedEntry(models.Model):
    """An entry of a list that gave no report. Its text quotes the list, so it is content."""

    report_list = models.ForeignKey(ReportList, models.CASCADE, related_name="dropped_entries")
    text = models.TextField()  # with the reason
    created_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()
        verbose_name_plural = "dropped entries"

    def __str__(self) -> str:
        return self.text
