"""Registration risk. `abuse.risk` works it out, since that takes verdicts; records and classifiers read it here."""

from django.db import models

from scans.models import Domain


class RiskScore(models.Model):
    domain = models.OneToOneField(Domain, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    added_at = models.DateTimeField(db_index=True)  # when it first came up for scoring
    scored_at = models.DateTimeField(db_index=True)
    score = models.FloatField(null=True)  # empty until it has been scored once
    reasons = models.JSONField(default=list)  # of inputs.RiskReason
    pending = models.BooleanField(default=False)  # it is to be scored again

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["domain"], name="risk_pending", condition=models.Q(pending=True))]

    def __str__(self) -> str:
        return f"registration risk of domain {self.pk}"


class RiskWeight(models.Model):
    """A weight that was fitted to the team's verdicts. A reason with no row has its default."""

    reason = models.CharField(max_length=50, unique=True)
    weight = models.FloatField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.reason
