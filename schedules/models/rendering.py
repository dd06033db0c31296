from django.db import models


class RenderPolicy(models.Model):
    """Which pages are opened in the browser without anyone asking. There is at most one row."""

    scripted = models.BooleanField(
        "pages that are mostly script or frames",
        default=True,
        help_text="Without a browser, nothing can be said of what they show.",
    )
    reported = models.BooleanField("reported domains and URLs", default=True, help_text="Confirmed ones too.")
    flagged = models.BooleanField("flagged domains", default=True, help_text="So that each case has a screenshot.")
    everything = models.BooleanField("every page", default=False, help_text="This multiplies the CPU time of a scan.")

    class Meta:
        verbose_name = verbose_name_plural = "rendering"
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        chosen = [str(each.verbose_name) for each in self._meta.fields[1:] if getattr(self, each.name)]
        return "; ".join(chosen) or "only on request"

    @classmethod
    def current(cls) -> "RenderPolicy":
        return cls.objects.first() or cls(pk=1)
