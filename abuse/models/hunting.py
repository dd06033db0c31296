"""The index of indicators, hunts and standing rules. All but the rules themselves is content."""

from django.db import models
from django.utils import timezone

from abuse.models.cases import Abuse
from scans.models.measurements import domain_key, host_key_index


class IndexedPage(models.Model):
    """A page whose indicators are in the index. Only this row is written when a scan finds the same ones again."""

    MAIN = ""

    domain = domain_key()
    slot = models.CharField(max_length=32, blank=True)  # MAIN, or a hash of the URL
    url = models.TextField()
    foreign_host = models.BinaryField(null=True)  # of the URL: see scans.host_keys
    digest = models.CharField(max_length=32)  # of its indicators
    collected_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["domain", "slot"], name="one_indexed_page")]
        indexes = [host_key_index("foreign_host", "indexed_page_foreign_host")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"indexed page {self.pk}"


class PageIndicator(models.Model):
    page = models.ForeignKey(IndexedPage, models.CASCADE, db_constraint=False, related_name="indicators")
    domain = domain_key()
    kind = models.CharField(max_length=20)
    value = models.CharField(max_length=200)

    class Meta:
        indexes = [models.Index(fields=["value", "kind", "domain"], name="indicator_value")]
        default_permissions = ("view",)
        verbose_name = "indicator"

    def __str__(self) -> str:
        return f"{self.kind}:{self.value}"


class Hunt(models.Model):
    """One search. It goes through the ids of the stored pages, or else of the domains, from the highest down."""

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        CANCELLED = "cancelled"
        FAILED = "failed"

    conditions = models.TextField()  # hunting.conditions.Conditions, as JSON
    uses_contacts = models.BooleanField(default=False)
    started_by = models.CharField(max_length=200)
    created_at = models.DateTimeField("started", default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    error = models.TextField(blank=True)

    first_id = models.BigIntegerField()
    last_id = models.BigIntegerField()
    position = models.BigIntegerField()  # the highest id that is still to do
    searched = models.BigIntegerField(default=0)  # pages
    unreadable = models.BigIntegerField(default=0)  # pages
    worked_at = models.DateTimeField(default=timezone.now)
    leased_until = models.DateTimeField(null=True, blank=True)

    class Meta:
        default_permissions = ("add", "change", "view")

    def __str__(self) -> str:
        return f"hunt {self.pk}"

    @property
    def is_running(self) -> bool:
        return self.state == self.State.RUNNING

    @property
    def percent(self) -> int:
        if self.position < self.first_id:
            return 100
        return 100 * (self.last_id - self.position) // (self.last_id - self.first_id + 1)


class HuntMatch(models.Model):
    """The latest stored copy of a page that matches, or a domain if the hunt has no text or YARA rule."""

    hunt = models.ForeignKey(Hunt, models.CASCADE, db_constraint=False, related_name="matches", db_index=False)
    domain = domain_key()
    slot = models.CharField(max_length=32, blank=True)  # a hash of the URL
    url = models.TextField(blank=True)
    excerpt = models.JSONField(null=True)  # hunting.matching.Excerpt
    collected_at = models.DateTimeField(db_index=True)  # of the page

    class Meta:
        constraints = [models.UniqueConstraint(fields=["hunt", "domain", "slot"], name="one_hunt_match")]
        indexes = [models.Index(fields=["hunt", "id"], name="hunt_match_order")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"match {self.pk}"


class StandingRule(models.Model):
    """Conditions that are checked on every scan, and what to do with a domain that meets them."""

    name = models.CharField(max_length=100, unique=True)
    conditions = models.TextField()  # hunting.conditions.Conditions, as JSON
    uses_contacts = models.BooleanField(default=False)
    revision = models.PositiveIntegerField(default=1)  # goes up when the conditions change
    label = models.SlugField(
        blank=True, db_index=False, help_text="A word for the label abuse.rule_labels, which researchers see too."
    )
    watches = models.BooleanField("watch", default=False, help_text="Scan the domain daily while it matches.")
    opens_case = models.BooleanField("open a case", default=False)
    abuse = models.CharField("kind of abuse", max_length=20, choices=Abuse, blank=True)
    enabled = models.BooleanField("on", default=False)
    error = models.TextField(blank=True)  # why it was turned off
    preview = models.ForeignKey(Hunt, models.SET_NULL, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return self.name

    @property
    def alarm_key(self) -> str:
        return f"standing rule {self.pk}"


class RuleMatch(models.Model):
    """A domain that meets a rule, or whose page does. The rest may be met by a later scan, which reads no page."""

    rule = models.ForeignKey(StandingRule, models.CASCADE, db_constraint=False, related_name="matches")
    domain = domain_key()
    is_complete = models.BooleanField()  # it meets all the conditions
    slot = models.CharField(max_length=32, blank=True)  # of the page, as in IndexedPage
    url = models.TextField(blank=True)
    excerpt = models.JSONField(null=True)  # hunting.matching.Excerpt
    collected_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["domain", "rule"], name="one_rule_match")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"match {self.pk} of rule {self.rule_id}"
