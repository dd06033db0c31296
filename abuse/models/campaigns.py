"""A campaign, its domains, and its counts over time."""

from django.db import models
from django.utils import timezone

from scans.models import Domain


class Campaign(models.Model):
    class State(models.TextChoices):
        COLLECTING = "collecting", "collecting its domains"
        DRAFT = "draft", "not sent yet"
        QUEUEING = "queueing", "queueing its mail"
        RUNNING = "running", "running"
        CANCELLED = "cancelled", "cancelled"
        ENDED = "ended", "ended"

    title = models.CharField(max_length=150)
    advice = models.TextField()
    translations = models.JSONField(default=dict)  # of the advice, by language
    tell_holders = models.BooleanField(default=True)
    tell_registrars = models.BooleanField(default=True)
    selection = models.TextField()  # abuse.campaigns.selection.Selection, as JSON
    search = models.TextField(blank=True)  # it may name a holder, so it is kept only until the domains are collected
    topic = models.CharField(max_length=24, blank=True)  # a hash of its title and conditions, from when it is sent

    state = models.CharField(max_length=10, choices=State, default=State.COLLECTING)
    created_at = models.DateTimeField("started", default=timezone.now, db_index=True)
    started_by = models.CharField(max_length=200)
    sent_by = models.CharField(max_length=200, blank=True)
    # A pass over the domains has done the ids up to `position`, and ends at `last_id`. Null: none is under way.
    position = models.BigIntegerField(null=True)
    last_id = models.BigIntegerField(default=0)
    worked_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ("view", "add", "change")
        permissions = [("send_campaign", "Can send a campaign's mail")]

    def __str__(self) -> str:
        return self.title

    @property
    def is_working(self) -> bool:
        return self.position is not None

    @property
    def is_over(self) -> bool:
        return self.state in (self.State.CANCELLED, self.State.ENDED)

    @property
    def percent(self) -> int:
        return 100 if self.position is None else min(99, 100 * self.position // max(self.last_id, 1))


class Status(models.TextChoices):
    AFFECTED = "affected", "still affected"
    UNKNOWN = "unknown", "could not tell"
    GONE = "gone", "left the zone, or registered again"
    FIXED = "fixed", "no longer affected"


class CampaignDomain(models.Model):
    """One domain of a campaign. A campaign's mails store no names but these, so that each can be erased."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="members", db_index=False)
    domain = models.ForeignKey(Domain, models.CASCADE, related_name="+")
    status = models.CharField(max_length=10, choices=Status, default=Status.AFFECTED)
    found = models.TextField(blank=True)  # in the words of the mail
    product_labels = models.TextField(blank=True)  # under which the campaign's products were found, with spaces between
    registered_again = models.BooleanField(default=False)
    holder_notice = models.ForeignKey("Notice", models.SET_NULL, null=True, related_name="holder_members")
    registrar_notice = models.ForeignKey("Notice", models.SET_NULL, null=True, related_name="registrar_members")
    collected_at = models.DateTimeField(db_index=True)  # of the results that put it here

    class Meta:
        verbose_name = "domain in a campaign"
        verbose_name_plural = "domains in campaigns"
        default_permissions = ("view",)
        constraints = [models.UniqueConstraint(fields=["campaign", "domain"], name="once_in_a_campaign")]

    def __str__(self) -> str:
        return self.domain.name


class CampaignCount(models.Model):
    """How a campaign's domains stood: at its start, and at the last count of each day."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="counts")
    at = models.DateTimeField(default=timezone.now)
    domains = models.JSONField()  # their number, by Status

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"campaign {self.campaign_id} at {self.at:%Y-%m-%d %H:%M}"
