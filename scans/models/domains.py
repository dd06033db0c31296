"""The registry's own knowledge of its names. Nothing here was collected by a scan."""

from datetime import timedelta

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from scans.probes.names import to_unicode

NEW_FOR = timedelta(days=30)  # how long a registration counts as new


class Zone(models.Model):
    """One of our zones: the parent of an imported name."""

    name = models.CharField(max_length=253, unique=True, blank=True)  # the root is empty
    listed_at = models.DateTimeField("last imported whole", null=True, blank=True)

    def __str__(self) -> str:
        return self.name or "."


class Domain(models.Model):
    name = models.CharField(max_length=253, unique=True)
    # Empty for a name that was only scanned by hand. Such a name is not ours, and has no schedule.
    zone = models.ForeignKey(Zone, models.PROTECT, null=True, blank=True, db_index=False, db_constraint=False)
    active = models.BooleanField(default=True, db_default=True)
    added_at = models.DateTimeField(default=timezone.now)

    registered_at = models.DateTimeField(null=True, blank=True)
    registrar = models.CharField(max_length=200, blank=True, db_default="")
    status = models.CharField(max_length=200, blank=True, db_default="")
    contact = models.EmailField(blank=True, db_default="")
    cancelled_at = models.DateTimeField(null=True, blank=True)  # when it last left the zone

    # Each of these starts a time of daily watching.
    new_at = models.DateTimeField(null=True, blank=True)
    redelegated_at = models.DateTimeField(null=True, blank=True)
    reported_at = models.DateTimeField(null=True, blank=True)  # of the last report that nobody has verified yet

    # When its next scan is due; empty for never. See schedules.due_times.
    due_at = models.DateTimeField(null=True, blank=True)
    history = models.TextField(blank=True, db_default="", editable=False)  # schedules.planning.History, as JSON

    class Meta:
        indexes = [
            models.Index(fields=["registrar"], name="domain_registrar"),
            models.Index(fields=["zone"], name="domain_zone"),
            models.Index(fields=["name"], name="domain_gone", condition=models.Q(active=False)),
            models.Index(fields=["due_at"], name="domain_due", condition=models.Q(due_at__isnull=False)),
            # Partial, so that the names of a zone file, which have neither, cost nothing here.
            models.Index(Lower("contact"), "id", name="domain_contact", condition=~models.Q(contact="")),
            models.Index(
                fields=["registrar", "registered_at"],
                name="domain_registered",
                condition=models.Q(registered_at__isnull=False),
            ),
        ]
        permissions = [("view_contact", "Can see a domain's contact")]

    def __str__(self) -> str:
        return self.name

    @property
    def unicode_name(self) -> str:
        return to_unicode(self.name)


class Registration(models.Model):
    """What the registry knows of a domain's holder. All of it is personal data, and needs `view_contact`.

    A domain has a row only if an import gave any of this. The holder's e-mail address is `Domain.contact`.
    """

    domain = models.OneToOneField(Domain, models.DO_NOTHING, primary_key=True, db_constraint=False)
    holder_id = models.CharField("holder ID", max_length=200, blank=True)
    holder_name = models.CharField("holder", max_length=200, blank=True)
    holder_organisation = models.CharField("organisation", max_length=200, blank=True)
    holder_country = models.CharField("country", max_length=200, blank=True)
    holder_phone = models.CharField("phone", max_length=20, blank=True)
    verification = models.CharField(max_length=200, blank=True)
    tech_contact = models.CharField("technical contact", max_length=200, blank=True)
    expires_at = models.DateTimeField("expires", null=True, blank=True)
    deleted_at = models.DateTimeField("previously deleted", null=True, blank=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(Lower(field), "domain", name=f"registration_{name}", condition=~models.Q(**{field: ""}))
            for name, field in {
                "holder": "holder_id",
                "name": "holder_name",
                "organisation": "holder_organisation",
                "phone": "holder_phone",
                "tech": "tech_contact",
            }.items()
        ]

    def __str__(self) -> str:
        return f"registration of domain {self.pk}"


HOLDER_FIELDS = tuple(field.name for field in Registration._meta.fields if not field.primary_key)
