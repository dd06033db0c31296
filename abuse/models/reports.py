from django.db import models
from django.utils import timezone

from scans.models import Domain


class Report(models.Model):
    """Someone's claim that a domain, or a page on it, is abusive."""

    domain = models.ForeignKey(Domain, models.CASCADE, related_name="reports")
    url = models.TextField(blank=True)
    source = models.CharField(max_length=200)  # a person or a feed
    note = models.TextField(blank=True)
    threat = models.TextField("kind of threat", blank=True)  # in the source's own words
    reported_at = models.DateTimeField(default=timezone.now, db_index=True)
    dispatched_at = models.DateTimeField(null=True, blank=True)  # until then it waits for the urgent queue
    verified_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=models.Q(dispatched_at=None), name="report_waiting")]

    def __str__(self) -> str:
        return self.url or self.domain.name
