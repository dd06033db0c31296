"""How often each domain is asked for at the registry's name servers."""

from django.db import models

from scans.models.domains import Domain
from scans.models.imports import Fetched

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class QueryWeek(models.Model):
    """A domain's queries on each day of one week, in UTC. Null means that no count was imported for that day.

    A row for each day would take several times the space, and a longer one would have to expire weeks early.
    """

    pk = models.CompositePrimaryKey("domain", "starts_at")
    domain = models.ForeignKey(Domain, models.DO_NOTHING, db_index=False, db_constraint=False, related_name="+")
    starts_at = models.DateTimeField(db_index=True)
    monday = models.BigIntegerField(null=True)
    tuesday = models.BigIntegerField(null=True)
    wednesday = models.BigIntegerField(null=True)
    thursday = models.BigIntegerField(null=True)
    friday = models.BigIntegerField(null=True)
    saturday = models.BigIntegerField(null=True)
    sunday = models.BigIntegerField(null=True)

    class Meta:
        default_permissions = ("view",)
        verbose_name = "query count"

    def __str__(self) -> str:
        return f"queries in the week of {self.starts_at:%Y-%m-%d}"


class TrafficSource(Fetched):
    query = models.TextField(
        blank=True, help_text="For a PostgreSQL address: one SELECT, with the columns domain, day and queries."
    )
    date_order = models.CharField(
        max_length=3,
        blank=True,
        choices=[("dmy", "day first"), ("mdy", "month first")],
        help_text="Needed only if a date reads both ways, like 01/02/2026.",
    )
    last_result = models.TextField(blank=True, editable=False)  # counts, and no name

    class Meta:
        verbose_name = "query count source"
