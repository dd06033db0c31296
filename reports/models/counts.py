"""The daily aggregates that the dashboards read."""

from django.db import models


class Snapshot(models.Model):
    """The last count of one day. Its figures are the tallies of that day."""

    day = models.DateField(unique=True)
    taken_at = models.DateTimeField()
    domains = models.BigIntegerField()
    seconds = models.FloatField(default=0)  # that the count took
    revision = models.BigIntegerField(null=True)  # of the data that was counted; see scans.revision

    class Meta:
        verbose_name = "dashboard"

    def __str__(self) -> str:
        return f"the count of {self.day}"


class RegistrarComparison(Snapshot):
    """Gives the page that shows the registrars side by side its place and its permission."""

    class Meta:
        proxy = True
        verbose_name = verbose_name_plural = "registrars side by side"
        default_permissions = ("view",)


class TallyState(models.TextChoices):
    VALUE = "value"
    OTHER = "other", "other values"
    ABSENT = "absent", "absent"
    FAILED = "failed", "failed"
    OPTED_OUT = "opted_out", "opted out"
    NOT_SCANNED = "not_scanned", "not yet scanned"


class Tally(models.Model):
    """How many domains had one value of one label on one day. Several `other` rows may share a key: add them up.

    Each domain is counted on three levels: by zone and registrar, by zone (registrar null), and in all (both null).
    """

    DOMAINS, FINDINGS = "domains", "findings"  # the measures that are not labels
    NO_ZONE = 0

    day = models.DateField(db_index=True)
    zone_id = models.BigIntegerField(null=True)  # NO_ZONE for names that were only scanned by hand
    registrar = models.CharField(max_length=200, null=True)  # noqa: DJ001  (empty is "not known")
    measure = models.CharField(max_length=100)
    product = models.CharField(max_length=200, blank=True)  # whose version this is, for a label named X_version
    state = models.CharField(max_length=12, choices=TallyState)
    value = models.CharField(max_length=200, blank=True)  # text as it is; JSON for true, false and numbers
    count = models.BigIntegerField()
    # Set when `value` or `product` is a server's own text, which may name a domain: when it was last collected.
    collected_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "tallies"
        indexes = [
            models.Index(fields=["registrar", "day", "zone_id", "measure"], name="tally_scope"),
            models.Index(fields=["day"], name="tally_sizes", condition=models.Q(measure="domains")),
            models.Index(fields=["collected_at"], name="tally_age", condition=models.Q(collected_at__isnull=False)),
        ]

    def __str__(self) -> str:
        return f"{self.measure} {self.value or self.state}: {self.count}"
