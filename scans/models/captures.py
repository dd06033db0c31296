"""The index of the WARC files. Read a domain's pages through `scans.revisits.fetches`, which adds the revisits."""

from django.db import models

from scans.models.measurements import domain_key, host_key_index


class Capture(models.Model):
    """Where a stored page or asset lies in the WARC files."""

    domain = domain_key()
    collected_at = models.DateTimeField(db_index=True)
    url = models.TextField()
    status = models.PositiveSmallIntegerField()
    content_type = models.CharField(max_length=100)
    crawl = models.BigIntegerField(null=True, blank=True)  # the whole-site crawl that fetched it, if any
    file = models.CharField(max_length=100)
    offset = models.BigIntegerField()
    length = models.IntegerField()
    # A later reply with the same fingerprint is stored as a revisit of this one. Null: it takes no revisits.
    fingerprint = models.BinaryField(null=True)
    # The URL's host as a `host_key`, unless that is the domain or under it.
    foreign_host = models.BinaryField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["domain", "collected_at"], name="capture_domain"),
            host_key_index("foreign_host", "capture_foreign_host"),
        ]

    def __str__(self) -> str:
        return self.url


class RevisitList(models.Model):
    """Where a domain's revisit records of one hour lie. A row for each would cost as much as a capture's."""

    pk = models.CompositePrimaryKey("domain_id", "collected_at")
    domain = domain_key()
    collected_at = models.DateTimeField(db_index=True)  # the start of the hour
    entries = models.BinaryField()  # see scans.revisit_lists

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"revisits of domain {self.domain_id} at {self.collected_at:%Y-%m-%d %H:%M}"


class UnindexedFile(models.Model):
    """A WARC file that may hold records which the index does not name. Every erasure reads these files."""

    name = models.TextField(primary_key=True)
    collected_at = models.DateTimeField()  # the start of its folder's hour

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name
