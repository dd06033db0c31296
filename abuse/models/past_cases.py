from django.db import models


class PastCase(models.Model):
    """What the monthly report keeps of a case that was purged or erased: no domain, no number and no day."""

    month = models.DateField(db_index=True)  # the first day of the month in which it was opened
    abuse = models.CharField(max_length=20, blank=True)
    source = models.CharField(max_length=10)
    registrar = models.CharField(max_length=200, blank=True)
    verdict = models.CharField(max_length=10, blank=True)
    outcome = models.CharField(max_length=20)
    minutes_to_verdict = models.PositiveIntegerField(null=True)
    minutes_to_mitigation = models.PositiveIntegerField(null=True)

    class Meta:
        default_permissions = ()
        verbose_name = verbose_name_plural = "monthly report"  # its page in the admin

    def __str__(self) -> str:
        return f"a case of {self.month:%B %Y}"
