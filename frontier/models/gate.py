"""Who may be contacted, and when. The gate's times are Unix seconds on the database's clock."""

import ipaddress

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone


def validate_network(text: str) -> None:
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        raise ValidationError("Enter an IP address, or a network such as 192.0.2.0/24.") from None


class SiteTurn(models.Model):
    site = models.CharField(primary_key=True, max_length=300)
    holder = models.CharField(max_length=32)
    held_until = models.FloatField()  # 0 once released
    ended_at = models.FloatField()
    crawl_delay = models.FloatField(null=True)

    def __str__(self) -> str:
        return self.site


class AddressSlot(models.Model):
    address = models.CharField(primary_key=True, max_length=45)
    free_at = models.FloatField()
    throttled_by = models.CharField(max_length=100, db_default="")  # hashes of the sites that asked us to slow down
    throttled_at = models.FloatField(db_default=0)
    slow_step = models.FloatField(db_default=0)  # seconds between requests, until `slow_until`
    slow_until = models.FloatField(db_default=0)

    class Meta:
        indexes = [models.Index(fields=["slow_until"], condition=models.Q(slow_step__gt=0), name="address_slowed")]

    def __str__(self) -> str:
        return self.address


class AddressRate(models.Model):
    network = models.CharField(max_length=50, unique=True, validators=[validate_network])
    rate = models.FloatField(
        validators=[MinValueValidator(0)],
        help_text="Requests a second to each address in the network, over all workers. 0 is no limit.",
    )
    note = models.CharField(max_length=200, blank=True)

    def __str__(self) -> str:
        return self.network


class OptOut(models.Model):
    domain = models.CharField(max_length=253, blank=True, db_index=True, help_text="Covers the names under it too.")
    network = models.CharField(max_length=50, blank=True, validators=[validate_network])
    protocol = models.CharField(max_length=30, blank=True, help_text="A scan type. Empty means all of them.")
    asked_by = models.CharField(max_length=200)
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name = "opt-out"

    def __str__(self) -> str:
        return f"{self.domain or self.network} ({self.protocol or 'everything'})"

    def clean(self) -> None:
        if bool(self.domain) == bool(self.network):
            raise ValidationError("Give either a domain or a network.")
