from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from scans.models import Domain


class Category(models.Model):
    """A domain is in the first category, by position, that fits it."""

    class Rule(models.TextChoices):
        REPORTED = "reported", "reported as suspicious, and not yet verified"
        REDELEGATED = "redelegated", "delegated again after a cancellation"
        NEW = "new", "newly registered"
        LISTED = "listed", "on this category's list"
        ZONE = "zone", "in a given zone"
        REGISTRAR = "registrar", "with a given registrar"
        OTHERS = "others", "every other domain"

    name = models.CharField(max_length=100, unique=True)
    position = models.PositiveIntegerField(default=50, help_text="A domain is in the lowest position that fits it.")
    rule = models.CharField("holds domains that are", max_length=12, choices=Rule, default=Rule.LISTED)
    value = models.CharField("zone or registrar", max_length=253, blank=True)
    watch_days = models.PositiveIntegerField(
        default=30,
        validators=[MinValueValidator(1), MaxValueValidator(3650)],
        help_text="How long a new, delegated or reported domain stays in the category.",
    )

    class Meta:
        ordering = ["position", "id"]
        verbose_name_plural = "categories"

    def __str__(self) -> str:
        return self.name


class Interval(models.Model):
    """One cell of the schedule table. Where there is none, the scan type's own default holds."""

    category = models.ForeignKey(Category, models.CASCADE, related_name="intervals")
    scan_type = models.CharField(max_length=30)
    days = models.FloatField(null=True, blank=True, help_text="Empty means never.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["category", "scan_type"], name="one_interval_per_cell")]

    def __str__(self) -> str:
        return f"{self.category}: {self.scan_type}"


class Membership(models.Model):
    category = models.ForeignKey(Category, models.CASCADE, related_name="members")
    domain = models.ForeignKey(Domain, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["category", "domain"], name="one_membership")]

    def __str__(self) -> str:
        return self.domain.name


class Replan(models.Model):
    """A pass over all domains that brings their due times in line with a changed schedule."""

    after_id = models.BigIntegerField(default=0)  # how far it has come

    def __str__(self) -> str:
        return f"replanning after domain {self.after_id}"
