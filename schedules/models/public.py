"""What the operator tells the public and the network's security team."""

from typing import Any

from django.conf import settings
from django.db import models
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from schedules.models.controls import Host, Operator, Worker


class AboutPage(models.Model):
    """The parts of /about/ that an admin writes. There is at most one row."""

    purpose = models.TextField(
        default="We check the domains that are registered with us for faults in DNS, mail and web service, "
        "and for abuse such as phishing. We also count which technologies are in use."
    )
    data_use = models.TextField(
        "data-use policy", blank=True, help_text="Who sees the data, what it is used for, and what is published."
    )
    source_url = models.URLField("link to the source", blank=True, help_text="Where to get the code that runs here.")
    announcements = models.TextField(
        "announced changes", blank=True, help_text="Longer retention limits are announced by themselves."
    )

    class Meta:
        default_permissions = ["change", "view"]
        verbose_name_plural = "about page"

    def __str__(self) -> str:
        return "About page"

    @classmethod
    def current(cls) -> "AboutPage":
        return cls.objects.first() or cls(pk=1)


class Conduct(models.Model):
    """The settings that a worker scans with. Each process reads its own environment, so the site's say nothing
    about them. The row outlasts its worker until another starts on that host, which covers `tick`.
    """

    host = models.ForeignKey(Host, models.CASCADE, related_name="+")
    worker = models.CharField(max_length=100)
    delay = models.FloatField()
    address_rate = models.FloatField()
    allowed_networks = models.JSONField()
    started_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.worker

    @classmethod
    def of_this_process(cls, **fields: Any) -> "Conduct":
        return cls(
            delay=settings.ZONEWATCH_DELAY,
            address_rate=settings.ZONEWATCH_ADDRESS_RATE,
            allowed_networks=[str(network) for network in settings.ZONEWATCH_ALLOW_NETWORKS],
            **fields,
        )


@receiver(post_save, sender=Worker)
def record_conduct(instance: Worker, created: bool, raw: bool, **_: Any) -> None:
    if created and not raw:
        others = Worker.objects.exclude(pk=instance.pk).values("name")
        Conduct.objects.filter(host=instance.host).exclude(worker__in=others).delete()
        Conduct.of_this_process(host=instance.host, worker=instance.name).save()


class Complaint(Operator):
    """Gives the look-up of what was sent a page and a permission."""

    class Meta:
        proxy = True
        default_permissions = ["view"]
        verbose_name = verbose_name_plural = "complaint look-up"
