"""What a case keeps of its domain, and the indexes by which related domains are found."""

from django.db import models

from abuse.models.case_items import CaseUrl
from abuse.models.cases import Case
from scans.models import Domain
from scans.models.measurements import domain_key


class Evidence(models.Model):
    """The domain as it was when flagged, without anything that quotes a page."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True)
    scanned_at = models.DateTimeField(db_index=True)
    snapshot = models.TextField()  # abuse.snapshots.ScanSnapshot, as JSON
    had_content = models.BooleanField(default=False)  # tells a page that has expired from one that we never had

    def __str__(self) -> str:
        return f"evidence of case {self.pk}"


class EvidencePage(models.Model):
    """A page of a case, with the reasons that quote it. It expires with other content."""

    class Source(models.TextChoices):
        SCAN = "scan", "main page"
        REPORT = "report", "reported page"
        CRAWL = "crawl", "found by a crawl"
        ATTACHED = "attached", "attached by an analyst"

    case = models.ForeignKey(Case, models.CASCADE, related_name="pages")
    # Empty for a main page that is only background.
    case_url = models.ForeignKey(CaseUrl, models.SET_NULL, null=True, related_name="pages")
    collected_at = models.DateTimeField(db_index=True)
    source = models.CharField(max_length=10, choices=Source)
    url = models.TextField(blank=True)  # empty: there are quotes, but the page itself was not kept
    status = models.PositiveSmallIntegerField(default=0)
    content_type = models.CharField(max_length=200, blank=True)
    body = models.BinaryField(default=b"")
    # A classification.downloads.Download, if the URL gave a file to save. The body is then left out.
    download = models.JSONField(null=True, blank=True)
    title = models.TextField(blank=True)
    score = models.FloatField(null=True, blank=True)
    reasons = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.url

    @property
    def is_attached(self) -> bool:
        return self.source == self.Source.ATTACHED

    @property
    def is_image(self) -> bool:
        """Tells whether it is an attached image, whose type was read from its bytes."""
        return self.is_attached and self.content_type.startswith("image/")


class CaseTrait(models.Model):
    """A stored pivot: an address, name server or certificate that a case's domain had when flagged."""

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
