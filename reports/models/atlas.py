"""What other vantage points saw. Read it through reports.atlas.comparing."""

from django.db import models

from scans.models import Domain


class Sighting(models.Model):
    """One record of the latest answer that a RIPE Atlas probe got from one server to one question.

    An answer without records has one row, with an empty value.
    """

    domain = models.ForeignKey(Domain, models.DO_NOTHING, db_index=False, db_constraint=False, related_name="+")
    name = models.CharField(max_length=253)  # the domain, or a host under it
    record_type = models.CharField(max_length=4)
    probe = models.BigIntegerField()
    server = models.CharField(max_length=45, blank=True)  # empty for a probe's own resolvers
    resolver = models.SmallIntegerField()  # which of the probe's own resolvers, from 1; 0 for a named server
    measurement = models.BigIntegerField()
    status = models.CharField(max_length=10)  # as in our own scans' answers
    value = models.CharField(max_length=253, blank=True)  # an address or a host
    seen_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()  # whoever may see the map sees these
        verbose_name = "RIPE Atlas answer"
        indexes = [models.Index(fields=["value", "domain"], name="sighting_value")]
        constraints = [
            models.UniqueConstraint(
                fields=["domain", "name", "record_type", "probe", "server", "resolver", "value"], name="sighting_once"
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} {self.record_type} at probe {self.probe}"
