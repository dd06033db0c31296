"""The operator's controls."""

from django.db import models
from django.utils import timezone


class Operator(models.Model):
    """Who runs the crawler. The latest row holds."""

    name = models.CharField(max_length=200)
    email = models.EmailField()
    url = models.URLField(help_text="Where the public finds this installation. The user agent points at its /about/.")
    approved_by = models.CharField(max_length=200)
    recorded_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.name


class Host(models.Model):
    """A machine that runs workers."""

    class State(models.TextChoices):
        PENDING = "pending", "waiting to be admitted"
        ADMITTED = "admitted"
        PAUSED = "paused"
        BLOCKED = "blocked", "cut off from the internet"

    name = models.CharField(max_length=253, unique=True)
    addresses = models.CharField(
        max_length=500, blank=True, help_text="The addresses that the public sees it scan from."
    )
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    admitted_by = models.CharField(max_length=200, blank=True)
    admitted_at = models.DateTimeField(null=True, blank=True)
    trouble = models.TextField(blank=True)  # an outage, which ends by itself
    shortage = models.TextField(blank=True)  # of memory or disk; it finishes its batches and takes no new one
    has_ipv6 = models.BooleanField(null=True)
    seen_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name


class Worker(models.Model):
    host = models.ForeignKey(Host, models.CASCADE, related_name="workers")
    name = models.CharField(max_length=100, unique=True)
    queues = models.CharField(max_length=500)
    slots = models.PositiveIntegerField()
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Pause(models.Model):
    EVERYTHING = "everything"

    scope = models.CharField(max_length=30, unique=True)  # EVERYTHING, or a scan type
    paused_by = models.CharField(max_length=200)
    paused_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.scope
