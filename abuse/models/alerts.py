"""Who of our own people is alerted to what."""

from django.db import models

from abuse.models.cases import Case
from core.fields import EncryptedField
from core.models import Alarm


class AlertKind(models.TextChoices):
    ALARM = "alarm", "alarms"
    RETURNED = "returned", "returning cases"
    APPROVAL = "approval", "suspensions and releases to approve"
    OVERDUE = "overdue", "overdue cases"
    STEP = "step", "overdue playbook steps"
    NEW = "new", "new cases"


def all_kinds() -> list[str]:
    return list(AlertKind.values)


class AlertChannel(models.Model):
    name = models.CharField(max_length=100, unique=True)
    address = models.EmailField("e-mail address", blank=True, help_text="For mail through the notices' mail server.")
    url = EncryptedField("URL", blank=True)
    kinds = models.JSONField("alert to", default=all_kinds)
    minutes = models.PositiveSmallIntegerField(
        "minutes between messages", default=5, help_text="What happens in between is gathered into the next message."
    )
    enabled = models.BooleanField(default=True)

    tried_at = models.DateTimeField(null=True, editable=False)
    sent_at = models.DateTimeField("last message", null=True, editable=False)
    trouble = models.TextField(blank=True, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Alert(models.Model):
    """One line for one channel. It stays for some days after it is sent, so that it is not sent again."""

    channel = models.ForeignKey(AlertChannel, models.CASCADE, related_name="alerts")
    kind = models.CharField(max_length=10, choices=AlertKind)
    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="+")
    alarm = models.ForeignKey(Alarm, models.CASCADE, null=True, related_name="+")
    occurred_at = models.DateTimeField(db_index=True)
    sent = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["case", "channel", "kind", "occurred_at"], name="one_case_alert"),
            models.UniqueConstraint(fields=["alarm", "channel"], name="one_alarm_alert"),
        ]
        indexes = [models.Index(fields=["channel", "kind"], condition=models.Q(sent=False), name="alert_outbox")]

    def __str__(self) -> str:
        return f"{self.kind} alert to {self.channel}"
