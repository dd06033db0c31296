from django.db import models

from scans.models import Domain


class Hoster(models.Model):
    """What RDAP said of an address that served a domain's abuse."""

    domain = models.ForeignKey(Domain, models.CASCADE, related_name="+")
    address = models.CharField(max_length=45, db_index=True)
    name = models.CharField(max_length=200, blank=True)
    email = models.EmailField(blank=True)
    country = models.CharField(max_length=2, blank=True)
    trouble = models.TextField(blank=True)  # RDAP could not tell
    collected_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["domain", "address"], name="one_hoster")]

    def __str__(self) -> str:
        return self.name or self.address
