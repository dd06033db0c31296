"""Requests to the registry's system, to suspend a name or to release it."""

import uuid

from django.db import models
from django.utils import timezone

from abuse.models.cases import Case
from abuse.models.notices import Delivery
from core.fields import EncryptedField
from scans.models import Domain


class RegistryWebhook(models.Model):
    """Where approved suspensions and releases are posted. There is one row."""

    url = models.CharField(
        "URL",
        max_length=500,
        blank=True,
        help_text="Use https. Without a URL, someone has to carry out each approved request in the registry's system.",
    )
    secret = EncryptedField(blank=True)

    class Meta:
        verbose_name = verbose_name_plural = "suspension webhook"

    def __str__(self) -> str:
        return "Suspension webhook"


class RegistryRequest(models.Model):
    class Action(models.TextChoices):
        SUSPEND = "suspend", "suspension"
        RELEASE = "release", "release"

    class State(models.TextChoices):
        PROPOSED = "proposed", "awaits approval"
        APPROVED = "approved", "awaits the zone"
        DONE = "done", "done"
        REJECTED = "rejected", "rejected"
        WITHDRAWN = "withdrawn", "withdrawn"

    PENDING = (State.PROPOSED, State.APPROVED)

    domain = models.ForeignKey(Domain, models.CASCADE, related_name="registry_requests")
    case = models.ForeignKey(Case, models.CASCADE, related_name="registry_requests")
    uuid = models.UUIDField(default=uuid.uuid4)  # the same in each attempt, so that the receiver can drop repeats
    action = models.CharField(max_length=10, choices=Action)
    state = models.CharField(max_length=10, choices=State, default=State.PROPOSED, db_index=True)
    reason = models.TextField()
    collected_at = models.DateTimeField(db_index=True)  # the case's opening
    proposed_at = models.DateTimeField(default=timezone.now)
    proposed_by = models.CharField(max_length=200, blank=True)  # empty: a playbook, by itself
    approved_at = models.DateTimeField(null=True)
    approved_by = models.CharField(max_length=200, blank=True)

    what = models.TextField(blank=True)  # exactly as posted
    delivery = models.CharField(max_length=10, choices=Delivery, blank=True)  # empty: there is nothing to post
    attempts = models.PositiveSmallIntegerField(default=0)
    attempt_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
    trouble = models.TextField(blank=True)

    was_out = models.BooleanField(default=False)  # imports had the name as out of the zone, while this was pending
    scan_at = models.DateTimeField(null=True)  # when to ask for the next DNS scan
    done_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "suspension or release"
        verbose_name_plural = "suspensions and releases"
        constraints = [
            models.UniqueConstraint(
                fields=["domain"], condition=models.Q(state__in=("proposed", "approved")), name="one_pending_request"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_action_display().capitalize()} of {self.domain.name}"

    @property
    def is_suspension(self) -> bool:
        return self.action == self.Action.SUSPEND
