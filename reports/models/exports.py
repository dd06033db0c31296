from django.core.validators import MinValueValidator
from django.db import models


class ExportTarget(models.Model):
    """A place that is exported to. Purge and erasure cover it for as long as this row exists."""

    location = models.CharField(max_length=1000, unique=True)
    every_hours = models.PositiveSmallIntegerField(
        "hours between exports",
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Leave this empty to export only by hand. Purge and erasure cover the files either way.",
    )
    with_cases = models.BooleanField(
        "include abuse cases",
        default=False,
        db_default=False,
        help_text="Only if everyone who can read the files may see cases and reported URLs. "
        "A change takes effect at the next export.",
    )
    used = models.BooleanField(default=False, editable=False)  # it may hold data, so it must stay within reach
    attempted_at = models.DateTimeField(null=True, editable=False)
    finished_at = models.DateTimeField("last complete export", null=True, editable=False)
    error = models.TextField("last error", blank=True, editable=False)

    def __str__(self) -> str:
        return self.location

    @property
    def alarm(self) -> str:
        return f"export {self.pk} failed"
