"""Imports, and the sources that they come from on a schedule."""

from datetime import timedelta
from urllib.parse import urlsplit

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from core.encryption import WrongKey
from core.fields import EncryptedField
from scans.list_services import shortest_interval
from scans.models.domains import Zone

LONGEST_WAIT = timedelta(days=7)  # that a server can ask for


class Fetched(models.Model):
    """Something that is fetched on a schedule. `address` and `header` may hold credentials: show only `place`."""

    name = models.CharField(max_length=100, unique=True)
    address = EncryptedField()
    header = EncryptedField(blank=True)
    every_minutes = models.PositiveIntegerField(
        "minutes between fetches", validators=[MinValueValidator(5), MaxValueValidator(525_600)]
    )
    enabled = models.BooleanField(default=True)
    due_at = models.DateTimeField("next fetch", default=timezone.now, editable=False)
    not_before = models.DateTimeField(null=True, editable=False)  # the server's wish, which even "Fetch now" obeys
    succeeded_at = models.DateTimeField("last success", null=True, editable=False)
    error = models.TextField(blank=True, editable=False)  # of the last attempt

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @property
    def is_local(self) -> bool:
        return self.address.startswith("/")

    @property
    def place(self) -> str:
        """The address without user, path and query, since feeds put keys in all three."""
        try:
            parts = urlsplit(self.address)
        except WrongKey:
            return "unreadable without the encryption key"
        return self.address if self.is_local else f"{parts.scheme}://{parts.hostname or ''}/…"

    @property
    def interval(self) -> timedelta:
        """The time between fetches: as set, unless the service allows fewer."""
        chosen = timedelta(minutes=self.every_minutes)
        try:
            return max(chosen, shortest_interval(self.address))
        except WrongKey:
            return chosen

    @property
    def age(self) -> timedelta | None:
        """The time since the last success; None if there was none."""
        return timezone.now() - self.succeeded_at if self.succeeded_at else None

    @property
    def is_stale(self) -> bool:
        return self.enabled and self.age is not None and self.age > 2 * self.interval

    @property
    def alarm_key(self) -> str:
        return f"{self._meta.model_name}:{self.pk}"


class ImportOptions(models.Model):
    zone = models.CharField(
        "whole zone",
        max_length=254,
        blank=True,
        help_text="If this is all of a zone, its name (a dot for the root). Names that it lacks then count as gone.",
    )
    column = models.CharField(
        max_length=100, blank=True, help_text="The title or number of the column with the names, if that is unclear."
    )
    date_order = models.CharField(
        max_length=3,
        blank=True,
        choices=[("dmy", "day first"), ("mdy", "month first")],
        help_text="Needed only if every date reads both ways, like 01/02/2026.",
    )
    encoding = models.CharField(
        max_length=30, blank=True, help_text="Needed only if it is neither Unicode nor Windows-1252."
    )

    class Meta:
        abstract = True


class Source(Fetched, ImportOptions):
    query = models.TextField(
        blank=True,
        help_text="For a PostgreSQL address: one SELECT. Call its columns domain, registered_at, registrar, status "
        "and contact; only the first is needed.",
    )
    czds_user = models.CharField(
        "CZDS user name",
        max_length=254,
        blank=True,
        help_text="For a zone at ICANN's CZDS: the account's e-mail address.",
    )
    czds_password = EncryptedField("CZDS password", blank=True)

    class Meta:
        verbose_name = "import source"


class Import(ImportOptions):
    class State(models.TextChoices):
        WAITING = "waiting", "waiting for a worker"
        READING = "reading", "reading"
        APPLYING = "applying", "applying"
        DONE = "done", "done"
        REFUSED = "refused", "refused"
        FAILED = "failed", "failed"
        DISCARDED = "discarded", "discarded"

    title = models.CharField("file", max_length=200)
    source = models.ForeignKey(Source, models.SET_NULL, null=True, blank=True, related_name="imports")
    started_by = models.CharField(max_length=200)
    confirmed_by = models.CharField(max_length=200, blank=True)
    started_at = models.DateTimeField(default=timezone.now, db_index=True)
    updated_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    attempt = models.PositiveIntegerField(default=0)  # only the latest may write
    stored_file = models.CharField(max_length=100, blank=True)  # in the content store, until the import is settled
    fraction = models.FloatField(null=True, blank=True)  # of the file, read so far
    message = models.TextField(blank=True)  # why it was refused, or failed
    notes = models.JSONField(default=list, blank=True)
    bad_rows = models.JSONField(default=list, blank=True)  # the first of them, as [line, cause]

    rows = models.BigIntegerField(default=0)
    bad = models.BigIntegerField(default=0)
    names = models.BigIntegerField(default=0)  # distinct
    added = models.BigIntegerField(default=0)
    new = models.BigIntegerField(default=0)
    gone = models.BigIntegerField(default=0)
    redelegated = models.BigIntegerField("delegated again", default=0)
    registered_again = models.BigIntegerField(default=0)  # with a later date, and never seen gone
    updated = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Import of {self.title}"

    @property
    def is_running(self) -> bool:
        return self.state in (self.State.WAITING, self.State.READING, self.State.APPLYING)

    @property
    def can_be_confirmed(self) -> bool:
        return self.state == self.State.REFUSED and bool(self.stored_file)

    @property
    def summary(self) -> str:
        counts = {
            "added": self.added,
            "new": self.new,
            "gone": self.gone,
            "delegated again": self.redelegated,
            "registered again": self.registered_again,
            "updated": self.updated,
            "bad row" if self.bad == 1 else "bad rows": self.bad,
        }
        changes = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count or what == "added")
        return f"{self.names:,} {'name' if self.names == 1 else 'names'}: {changes}"


class BadRow(models.Model):
    """A row that an import could not use, or not all of. Its cause quotes the file, so it is content."""

    record = models.ForeignKey(Import, models.CASCADE, related_name="all_bad_rows")
    line = models.BigIntegerField()
    cause = models.TextField()
    found_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()  # whoever may see the import sees these

    def __str__(self) -> str:
        return f"line {self.line}"


class Coverage(models.Model):
    """Which whole zone's file lists the names of a zone: `example` may list those of `co.example` too."""

    zone = models.OneToOneField(Zone, models.CASCADE, primary_key=True, related_name="+")
    origin = models.CharField(max_length=253, blank=True)

    def __str__(self) -> str:
        return f"{self.zone} in {self.origin or '.'}"
