from django.db import models

from scans.models.measurements import domain_key, host_key_index


class Screenshot(models.Model):
    """The index of screenshots. The pictures are captures with the same domain and time."""

    BANDS = ("band0", "band1", "band2", "band3")

    domain = domain_key()
    collected_at = models.DateTimeField(db_index=True)
    url = models.TextField()  # of the page that the web scan fetched
    final_url = models.TextField()  # of the page in the picture
    foreign_host = models.BinaryField(null=True)  # of `final_url`: see scans.host_keys
    main = models.BooleanField()  # else a reported URL led to it
    image_hash = models.CharField(max_length=64, blank=True)
    # Parts of the hash, of which pictures that look alike nearly always share one. Only a page's latest has them.
    band0 = models.IntegerField(null=True)
    band1 = models.IntegerField(null=True)
    band2 = models.IntegerField(null=True)
    band3 = models.IntegerField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["domain", "collected_at"], name="one_screenshot_at_a_time")]
        indexes = [
            models.Index(
                fields=[f"band{n}", "domain"],
                condition=models.Q(**{f"band{n}__isnull": False}),
                name=f"screenshot_band{n}",
            )
            for n in range(4)
        ] + [host_key_index("foreign_host", "screenshot_foreign_host")]

    def __str__(self) -> str:
        return f"screenshot of {self.final_url}"
