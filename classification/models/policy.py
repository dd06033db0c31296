"""What admins decide about the abuse signals."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from classification.signals import abuse_signals


class WatchedBrand(models.Model):
    name = models.CharField(max_length=100, unique=True)
    keywords = models.TextField(help_text="As they would stand in a domain name, separated by spaces.")
    own_domains = models.TextField(
        blank=True, help_text="The brand's own names, separated by spaces. They and their subdomains are exempt."
    )

    class Meta:
        verbose_name = "brand"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Threshold(models.Model):
    signal = models.CharField(max_length=30, unique=True)
    score = models.FloatField(
        "threshold",
        null=True,
        blank=True,
        validators=[MinValueValidator(0.01), MaxValueValidator(1)],
        help_text="A score at or over this opens a case, from the next scan on. Leave it empty for the default.",
    )

    class Meta:
        verbose_name = "signal"
        ordering = ["id"]

    def __str__(self) -> str:
        signal = abuse_signals().get(self.signal)
        return signal.title if signal else self.signal
