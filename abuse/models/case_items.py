"""The signals and URLs of a case. Each has a verdict of its own."""

from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone

from abuse.models.cases import Abuse, Case, Verdict, signal_title


class CaseSignal(models.Model):
    """One ground for a case: a classifier that fired, a source that reported it, or a rule that matched."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="signals")
    name = models.CharField(max_length=30)
    detail = models.CharField(max_length=200, blank=True)  # tells apart those of one name: a source, or a rule
    score = models.FloatField(null=True)
    reasons = models.JSONField(default=list)  # those that quote a page are with that page
    abuse = models.CharField(max_length=20, choices=Abuse, blank=True)  # the kind that it points to
    firing = models.BooleanField(default=True)  # in the latest scan that could tell
    raised_at = models.DateTimeField(default=timezone.now)
    revision = models.PositiveIntegerField(default=0)  # the case's, when this arrived
    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.title}: {self.detail}" if self.detail else self.title

    @property
    def title(self) -> str:
        return signal_title(self.name)


class UrlState(models.TextChoices):
    UNCHECKED = "unchecked", "not fetched yet"
    UP = "up", "up"
    GONE = "gone", "gone"
    UNKNOWN = "unknown", "could not tell"


class Obstacle(models.TextChoices):
    """Why a check did not show what a visitor gets."""

    ROBOTS = "robots", "robots.txt keeps us out"
    BOT_WALL = "bot_wall", "a bot wall keeps us out"
    WITHHELD = "withheld", "the server withheld the page"
    REFUSED = "refused", "the server refused the connection"
    NO_REPLY = "no_reply", "the server gave no usable reply"
    NOT_FETCHED = "not_fetched", "we could not or may not fetch it"
    UNREAD = "unread", "a visitor may get more than we could read"


KEPT_OUT = (Obstacle.ROBOTS, Obstacle.BOT_WALL, Obstacle.WITHHELD)


class CaseUrl(models.Model):
    """A URL of a case, with the page that was judged there and what has become of it."""

    class Source(models.TextChoices):
        SCAN = "scan", "main page"
        REPORT = "report", "reported page"
        CRAWL = "crawl", "found by a crawl"

    case = models.ForeignKey(Case, models.CASCADE, related_name="urls")
    url = models.TextField()
    source = models.CharField(max_length=10, choices=Source)
    # The path of a crawled page is content. When that expires, `url` is cut down to `site`.
    quoted_at = models.DateTimeField(null=True, db_index=True)
    site = models.TextField()
    added_at = models.DateTimeField(default=timezone.now)
    revision = models.PositiveIntegerField(default=0)  # the case's, when this arrived or its page changed

    # The page that the verdict is about.
    fingerprint = models.CharField(max_length=64, blank=True)
    signals = models.JSONField(default=list)  # the names of those that fire on it
    score = models.FloatField(null=True)
    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)
    decided_at = models.DateTimeField(null=True)

    state = models.CharField(max_length=10, choices=UrlState, default=UrlState.UNCHECKED)
    obstacle = models.CharField(max_length=20, choices=Obstacle, blank=True)  # of the latest check
    checked_at = models.DateTimeField(null=True)
    seen_up_at = models.DateTimeField(null=True)  # the latest time
    gone_at = models.DateTimeField(null=True)
    check_at = models.DateTimeField(null=True)  # when its next check is due

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["check_at"], condition=models.Q(check_at__isnull=False), name="case_url_due")]

    def __str__(self) -> str:
        return self.url

    @property
    def is_main_page(self) -> bool:
        """Tells whether it stands for the main page, wherever a scan finds that."""
        return self.source == self.Source.SCAN

    @property
    def place(self) -> str:
        """Returns the URL without its scheme and www."""
        return self.url.partition("://")[2].removeprefix("www.")

    @property
    def has_path(self) -> bool:
        parts = urlsplit(self.url)
        return bool(parts.path.strip("/") or parts.query)

    @property
    def has_lost_path(self) -> bool:
        return self.source == self.Source.CRAWL and self.quoted_at is None

    @property
    def lasting_url(self) -> str:
        """Returns as much of the URL as may be kept for as long as the case."""
        return self.site if self.source == self.Source.CRAWL else self.url
