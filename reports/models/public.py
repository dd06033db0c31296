from django.db import models


class Publication(models.Model):
    """Whether the open statistics are public. There is at most one row."""

    enabled = models.BooleanField(default=False)

    class Meta:
        verbose_name = verbose_name_plural = "open statistics"

    def __str__(self) -> str:
        return "on" if self.enabled else "off"


class Edition(models.Model):
    """The counts behind one day's open statistics. They are not public until they are merged and rounded."""

    day = models.DateField(unique=True)
    held = models.JSONField()  # reports.public.disclosure.Held

    def __str__(self) -> str:
        return f"open statistics of {self.day}"
