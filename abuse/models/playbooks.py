"""What is done after a case is confirmed, and how far each case has come."""

from datetime import timedelta
from decimal import Decimal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.text import get_text_list

from abuse.models.cases import Abuse, Case, CaseState, Origin
from abuse.models.notices import Party
from scans.limits import cutoffs


class Playbook(models.Model):
    name = models.CharField(max_length=100, unique=True)
    abuse = models.CharField("kind of abuse", max_length=20, choices=Abuse, blank=True, help_text="Empty: any kind.")
    origin = models.CharField(max_length=30, choices=Origin, blank=True, help_text="Empty: any origin.")
    automatic = models.BooleanField(
        "Carry out the steps automatically",
        default=False,
        help_text="For cases that are confirmed from now on. A suspension is only proposed, and still needs approval.",
    )
    automatic_since = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["-abuse", "-origin"]  # the most specific comes first
        constraints = [
            models.UniqueConstraint(
                fields=["abuse", "origin"],
                name="one_playbook",
                violation_error_message="Another playbook is for this kind of abuse and origin.",
            )
        ]

    def __str__(self) -> str:
        return self.name


class PlaybookStep(models.Model):
    class Action(models.TextChoices):
        NOTIFY = "notify", "Notify"
        REMIND = "remind", "Remind"
        SUSPEND = "suspend", "Propose suspension"

    playbook = models.ForeignKey(Playbook, models.CASCADE, related_name="steps")
    hours = models.DecimalField(
        "after hours",
        max_digits=6,
        decimal_places=2,
        validators=[MinValueValidator(Decimal(0)), MaxValueValidator(Decimal(8760))],
    )
    action = models.CharField(max_length=10, choices=Action)
    parties = models.JSONField("whom", default=list, blank=True)

    class Meta:
        verbose_name = "step"
        ordering = ["hours", "action", "id"]  # at the same hour, the actions' names give the right order

    def __str__(self) -> str:
        whom = get_text_list([Party(party).label for party in self.parties], "and")
        return f"{self.get_action_display()} {whom}".strip()

    @property
    def delay(self) -> timedelta:
        return timedelta(hours=float(self.hours))


class PlaybookRunQuerySet(models.QuerySet["PlaybookRun"]):
    def due(self) -> "PlaybookRunQuerySet":
        going = self.filter(case__state=CaseState.CONFIRMED, case__opened_at__gte=cutoffs()["web"])
        return going.filter(due_at__lte=timezone.now(), next_step__isnull=False)


class PlaybookRun(models.Model):
    """A confirmed case's way through its playbook. Only `abuse.playbooks.planning` moves it."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="playbook_run")
    playbook = models.ForeignKey(Playbook, models.SET_NULL, null=True, related_name="+")
    confirmation = models.PositiveIntegerField(default=0)  # the case's, as it was when this was planned
    started_at = models.DateTimeField(null=True)  # the steps' hours count from here, once the first is done
    paused_at = models.DateTimeField(null=True)  # since when the abuse is gone
    done = models.JSONField(default=list)  # the ids of the steps that were carried out or skipped
    next_step = models.ForeignKey(PlaybookStep, models.SET_NULL, null=True, related_name="+")
    due_at = models.DateTimeField(null=True, db_index=True)
    stale = models.BooleanField(default=False)  # a playbook has been edited since
    trouble = models.TextField(blank=True)  # why the next step could not be finished
    retry_at = models.DateTimeField(null=True)

    objects = PlaybookRunQuerySet.as_manager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"playbook of case {self.pk}"

    @property
    def is_due(self) -> bool:
        return bool(self.next_step_id and self.due_at and self.due_at <= timezone.now())
