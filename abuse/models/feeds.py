from django.db import models

from abuse.models.cases import Abuse
from scans.models import Domain
from scans.models.imports import Fetched


class Feed(Fetched):
    """A list of suspicious URLs or hosts that someone else keeps."""

    abuse = models.CharField(
        "kind of threat",
        max_length=20,
        choices=Abuse,
        blank=True,
        help_text="For the entries that name none, as in a plain list of phishing pages.",
    )
    summary = models.TextField("last result", blank=True, editable=False)

    class Meta:
        verbose_name = "abuse feed"


class FeedEntry(models.Model):
    """Remembers that a feed has listed something, so that it is reported once."""

    feed = models.ForeignKey(Feed, models.CASCADE, related_name="+", db_index=False)
    domain = models.ForeignKey(Domain, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=32)  # of the URL or host
    seen_at = models.DateTimeField(db_index=True)  # last, to within a day

    class Meta:
        constraints = [models.UniqueConstraint(fields=["feed", "digest"], name="one_feed_entry")]
        verbose_name_plural = "feed entries"

    def __str__(self) -> str:
        return self.digest
