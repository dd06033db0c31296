"""Whole-site crawls. The URLs that they have yet to fetch wait in the frontier's queues."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from scans.limits import cutoffs
from scans.models import Domain

DEEPEST = 1000


class CrawlQuerySet(models.QuerySet["Crawl"]):
    def unexpired(self) -> "CrawlQuerySet":
        return self.filter(created_at__gte=cutoffs()["content"])


class Crawl(models.Model):
    class State(models.TextChoices):
        RUNNING = "running", "running"
        PAUSED = "paused", "paused"
        FINISHED = "finished", "finished"
        CANCELLED = "cancelled", "cancelled"

    class Ending(models.TextChoices):
        COMPLETE = "complete", "no link is left to follow"
        PAGES = "pages", "it reached its limit on pages"
        DEPTH = "depth", "the links that are left lie beyond its limit on depth"
        TIME = "time", "the next request would have come after its time limit"
        LINKS = "links", "the site has more links than its limit on pages leaves room for"
        REDIRECTS = "redirects", "the site gave little but redirects"
        THROTTLED = "throttled", "the site stayed busy or out of reach"
        OPTED_OUT = "opted_out", "the site has opted out"

    domain = models.ForeignKey(Domain, models.DO_NOTHING, db_constraint=False, related_name="+")
    url = models.TextField("start URL")
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    ending = models.CharField(max_length=10, choices=Ending, blank=True)
    started_by = models.CharField(max_length=200)
    origin = models.CharField(max_length=253, blank=True)  # the host where it was typed by hand, if it was
    created_at = models.DateTimeField("started", default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    max_pages = models.PositiveIntegerField(
        "most pages", default=500, validators=[MinValueValidator(1), MaxValueValidator(100_000)]
    )
    max_depth = models.PositiveIntegerField(
        "greatest depth", default=20, validators=[MaxValueValidator(DEEPEST)], help_text="In links from the start URL."
    )
    max_seconds = models.PositiveIntegerField(
        "time limit",
        default=6 * 3600,
        validators=[MinValueValidator(1), MaxValueValidator(7 * 86400)],
        help_text="In seconds. Pauses and outages do not count.",
    )
    delay = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0), MaxValueValidator(86400)])

    fetched = models.PositiveIntegerField(default=0)  # what counts towards max_pages
    redirects = models.PositiveIntegerField(default=0)
    flagged = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(default=0)  # what counts towards max_seconds
    left_out = models.CharField(max_length=10, choices=Ending, blank=True)  # the limit that has kept a link out

    # A message carries the token, and the task that takes it makes a new one. So a copy of it finds nothing to do.
    token = models.CharField(max_length=32)
    busy = models.BooleanField(default=False)
    lease_until = models.DateTimeField(default=timezone.now)  # after this, its message or its task counts as lost
    sent_by = models.CharField(max_length=100, blank=True)  # embedded, the process whose broker has the message
    wake_at = models.DateTimeField(default=timezone.now)
    journal = models.BinaryField(null=True)  # of the fetch that waits for its turn
    robots_since = models.DateTimeField(default=timezone.now)  # a robots.txt that was read earlier will not do
    strikes = models.PositiveSmallIntegerField(default=0)  # times in a row that the site was busy or out of reach
    crashes = models.PositiveIntegerField(default=0)  # at the URL that is next
    parked_on = models.CharField(max_length=253, blank=True)  # the host that keeps it through an outage
    trouble = models.TextField(blank=True)  # that outage

    objects = CrawlQuerySet.as_manager()

    class Meta:
        verbose_name = "site crawl"
        constraints = [
            models.UniqueConstraint(fields=["url"], condition=models.Q(finished_at=None), name="crawl_one_unfinished")
        ]

    def __str__(self) -> str:
        return f"crawl {self.pk}"

    @property
    def manual_host(self) -> str | None:
        return self.origin or None


class CrawledPage(models.Model):
    """What became of one URL."""

    crawl = models.ForeignKey(Crawl, models.CASCADE, db_index=False, related_name="pages")
    collected_at = models.DateTimeField(default=timezone.now, db_index=True)
    url = models.TextField()
    depth = models.PositiveSmallIntegerField()
    end = models.CharField(max_length=20)  # scans.probes.web.facts.End, or "failed" for a fault of ours
    status = models.PositiveSmallIntegerField(null=True, blank=True)
    detail = models.TextField(blank=True)
    location = models.TextField(blank=True)  # where it redirects
    title = models.TextField(blank=True)
    signals = models.CharField(max_length=200, blank=True)  # the abuse signals that it fired, separated by spaces
    capture_id = models.BigIntegerField(null=True, blank=True)

    class Meta:
        default_permissions = ()  # whoever may see a crawl sees its pages
        indexes = [models.Index(fields=["crawl", "id"], name="crawled_page_order")]

    def __str__(self) -> str:
        return self.url

    @property
    def result(self) -> str:
        return str(self.status) if self.status else self.end.replace("_", " ")

    @property
    def flags(self) -> list[str]:
        return [signal.replace("_", " ") for signal in self.signals.split()]

    @property
    def remark(self) -> str:
        redirect = self.location and f"to {self.location}"
        return "; ".join(filter(None, (self.title, redirect, self.detail)))
