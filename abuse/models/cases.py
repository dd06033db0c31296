"""Abuse cases. A case is one incident with one verdict: when the problem comes back, a new case follows it."""

from datetime import datetime

from django.conf import settings
from django.db import models
from django.utils import timezone

from classification.signals import RELATED, REPORTED, abuse_signals
from scans.limits import cutoffs
from scans.models import Domain
from scans.models.measurements import domain_key


def problems() -> dict[str, str]:
    """Returns the choices of Case.problem. A migration stores this function, so plug-ins cause no new one."""
    titles = {name: signal.title for name, signal in abuse_signals().items()}
    return titles | {REPORTED: "Reported", RELATED: "Related to another case"}


class CaseState(models.TextChoices):
    OPEN = "open", "open"
    ON_HOLD = "on_hold", "on hold"
    CONFIRMED = "confirmed", "confirmed"
    DISMISSED = "dismissed", "dismissed"
    LAPSED = "lapsed", "ended undecided"


UNDECIDED = (CaseState.OPEN, CaseState.ON_HOLD)
DECIDED = (CaseState.CONFIRMED, CaseState.DISMISSED)


class Abuse(models.TextChoices):
    PHISHING = "phishing", "phishing"
    FAKE_SHOP = "fake_shop", "a fake shop"
    IMPERSONATION = "impersonation", "impersonation of a brand"
    MALWARE = "malware", "malware"
    BOTNET = "botnet", "a botnet"
    OTHER = "other", "other abuse"


class Origin(models.TextChoices):
    """The values of the label abuse.origin."""

    HACKED = "hacked", "hacked site"
    MALICIOUS = "malicious_registration", "malicious registration"
    UNKNOWN = "unclear", "unclear"


class CaseQuerySet(models.QuerySet["Case"]):
    def unexpired(self) -> "CaseQuerySet":
        return self.filter(opened_at__gte=cutoffs()["web"])

    def current(self) -> "CaseQuerySet":
        return self.filter(ended_at=None)

    def undecided(self) -> "CaseQuerySet":
        return self.filter(state__in=UNDECIDED)


class Case(models.Model):
    domain = models.ForeignKey(Domain, models.CASCADE, related_name="cases")
    problem = models.CharField(max_length=30, choices=problems)
    state = models.CharField(max_length=10, choices=CaseState, default=CaseState.OPEN)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    deadline = models.DateTimeField(db_index=True)
    rank = models.PositiveSmallIntegerField(default=0)
    # The time of the scan, report or crawl that opened it. All of it expires from then, and older evidence sooner.
    opened_at = models.DateTimeField(default=timezone.now, db_index=True)
    ended_at = models.DateTimeField(null=True, blank=True)  # the holder changed, or a later case took its place

    score = models.FloatField(null=True, blank=True)
    url = models.TextField(blank=True)
    # A crawled page's URL is content, so only the evidence has it, and `url` ends at the host.
    url_in_evidence = models.BooleanField(default=False)
    origin = models.CharField(max_length=30, choices=Origin, default=Origin.UNKNOWN)
    firing = models.BooleanField(default=False)  # its signal fired in the latest scan that could tell
    has_evidence = models.BooleanField(default=False)

    abuse = models.CharField(max_length=20, choices=Abuse, blank=True)  # what was confirmed
    decided_at = models.DateTimeField(null=True, blank=True, db_index=True)
    decided_by = models.CharField(max_length=200, blank=True)

    objects = CaseQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["domain", "problem"], condition=models.Q(ended_at=None), name="one_case")
        ]
        indexes = [
            models.Index(fields=["-rank", "id"], name="case_rank"),
            models.Index(fields=["state", "-rank", "id"], name="case_queue"),
        ]

    def __str__(self) -> str:
        return f"{self.domain.name}: {self.get_problem_display().lower()}"

    def get_problem_display(self) -> str:  # type: ignore[no-redef]
        """Returns the problem's title, or its name in words if its plug-in has been removed."""
        return problems().get(self.problem) or self.problem.replace("_", " ").capitalize()

    @property
    def is_undecided(self) -> bool:
        return self.state in UNDECIDED

    @property
    def is_about_main_page(self) -> bool:
        """Tells a main page from a reported or crawled one, which an ordinary scan does not fetch."""
        host_and_path = self.url.partition("://")[2].removesuffix("/")
        return not self.url_in_evidence and host_and_path in ("", self.domain.name, f"www.{self.domain.name}")

    @property
    def page_url(self) -> str:
        """Returns the full URL of the case's page. That of a crawled page is empty once the page has expired."""
        if not self.url_in_evidence:
            return self.url
        return self._crawled_pages().values_list("url", flat=True).first() or ""

    @property
    def url_quoted_at(self) -> datetime | None:
        """Returns when `page_url` was collected, if it is content. A message that holds it loses it by that time."""
        return self._crawled_pages().values_list("collected_at", flat=True).first() if self.url_in_evidence else None

    def _crawled_pages(self) -> "models.QuerySet[EvidencePage]":
        pages = self.pages.filter(source=EvidencePage.Source.CRAWL, collected_at__gte=cutoffs()["content"])
        return pages.order_by("pk")

    @property
    def best_url(self) -> str:
        return self.page_url or self.url

    def unexpired_evidence(self) -> "Evidence | None":
        return Evidence.objects.filter(case=self, scanned_at__gte=cutoffs()["web"]).first()

    @property
    def is_overdue(self) -> bool:
        return self.is_undecided and self.deadline < timezone.now()


class CaseEvent(models.Model):
    """A line of a case's history, with the analyst's note if there was one."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="events")
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=200, blank=True)  # empty: zonewatch itself
    what = models.TextField()
    note = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.what


class Evidence(models.Model):
    """The domain as it was when flagged, without anything that quotes a page."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True)
    scanned_at = models.DateTimeField(db_index=True)
    snapshot = models.TextField()  # abuse.snapshots.ScanSnapshot, as JSON
    reasons = models.JSONField(default=list)
    had_content = models.BooleanField(default=False)  # tells a page that has expired from one that we never had

    def __str__(self) -> str:
        return f"evidence of case {self.pk}"


class EvidencePage(models.Model):
    """A page of a case, with the reasons that quote it. It expires with other content."""

    class Source(models.TextChoices):
        SCAN = "scan", "main page"
        REPORT = "report", "reported page"
        CRAWL = "crawl", "found by a crawl"

    case = models.ForeignKey(Case, models.CASCADE, related_name="pages")
    collected_at = models.DateTimeField(db_index=True)
    source = models.CharField(max_length=10, choices=Source)
    url = models.TextField(blank=True)  # empty: there are quotes, but the page itself was not kept
    status = models.PositiveSmallIntegerField(default=0)
    content_type = models.CharField(max_length=200, blank=True)
    body = models.BinaryField(default=b"")
    title = models.TextField(blank=True)
    score = models.FloatField(null=True, blank=True)
    reasons = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.url


class CaseTrait(models.Model):
    """A stored pivot: an address, name server, certificate or page that a case's domain had when flagged."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="traits")
    domain = domain_key()
    kind = models.CharField(max_length=20)
    value = models.CharField(max_length=253)

    class Meta:
        indexes = [models.Index(fields=["kind", "value", "domain"], name="case_trait")]

    def __str__(self) -> str:
        return f"{self.kind} {self.value}"


class PageTraits(models.Model):
    """Indexes every domain's main page, to find near-duplicates. The numbers are 60 bits of a hash."""

    BANDS = ("band0", "band1", "band2", "band3")

    domain = models.OneToOneField(Domain, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    collected_at = models.DateTimeField(db_index=True)
    fingerprint = models.CharField(max_length=64, blank=True)
    favicon = models.BigIntegerField(null=True)
    band0 = models.BigIntegerField(null=True)
    band1 = models.BigIntegerField(null=True)
    band2 = models.BigIntegerField(null=True)
    band3 = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=[key, "domain"], name=f"page_{key}", condition=models.Q(**{f"{key}__isnull": False}))
            for key in ("favicon", "band0", "band1", "band2", "band3")
        ]

    def __str__(self) -> str:
        return f"page index of domain {self.pk}"
