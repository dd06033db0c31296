from django.db import models
from django.utils import timezone


class Alarm(models.Model):
    key = models.CharField(max_length=300)
    message = models.TextField()
    raised_at = models.DateTimeField(default=timezone.now)
    cleared_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=models.Q(cleared_at=None), name="one_open_alarm")
        ]

    def __str__(self) -> str:
        return self.message


class AuditEntry(models.Model):
    """Who changed what. It holds no collected data, but for the terms of recent hunts."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=50)
    detail = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "audit trail"

    def __str__(self) -> str:
        return f"{self.action} by {self.actor}"
