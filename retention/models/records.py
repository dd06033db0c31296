"""What retention has done. These rows hold counts, never the data."""

from typing import NamedTuple

from django.db import models
from django.utils import timezone

from scans.models import Domain, Limit

Counts = dict[str, dict[str, int]]  # by data class and holding
REASON_LENGTH = 200


class CountLine(NamedTuple):
    data_class: str
    holding: str
    items: int


def count_lines(counts: Counts) -> list[CountLine]:
    return sorted(
        CountLine(data_class, holding, items)
        for data_class, by_holding in counts.items()
        for holding, items in by_holding.items()
    )


def describe_counts(verb: str, counts: Counts) -> str:
    lines = [f"{count:>12,}  {holding} ({data_class})" for data_class, holding, count in count_lines(counts)]
    return "\n".join([f"{verb}:", *lines]) if lines else f"{verb} nothing."


class Removal(models.Model):
    actor = models.CharField(max_length=200)
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)
    removed = models.JSONField(default=dict)  # Counts
    error = models.TextField(blank=True)
    warning = models.TextField(blank=True)  # names the stores that were not there

    class Meta:
        abstract = True

    @property
    def total(self) -> int:
        return sum(sum(counts.values()) for counts in self.removed.values())

    @property
    def lines(self) -> list[CountLine]:
        return count_lines(self.removed)

    def add(self, data_class: str, holding: str, count: int) -> None:
        """Adds to the counts and saves them at once, so that a killed run still shows what it removed."""
        if count:
            counts = self.removed.setdefault(data_class, {})
            counts[holding] = counts.get(holding, 0) + count
            self.save(update_fields=["removed"])


class Purge(Removal):
    overdue = models.JSONField(default=list)  # the classes in which it found data over the limit
    compacted = models.BooleanField(default=False)  # SQLite's file was rebuilt or wiped
    misdated_since = models.DateTimeField(null=True, editable=False)  # see retention.misdated

    def __str__(self) -> str:
        return f"purge {self.pk}"


class Erasure(Removal):
    """The receipt. It is written first, so that the next purge finishes an erasure that was killed."""

    domain = models.ForeignKey(Domain, models.PROTECT, related_name="+")
    form_id = models.UUIDField(null=True, unique=True, editable=False)  # a form that is sent twice erases once
    reason = models.CharField(max_length=REASON_LENGTH, blank=True)
    opted_out = models.BooleanField(default=False)
    pending = models.JSONField(default=list)  # the steps that are still to do
    tried_at = models.DateTimeField(null=True, blank=True)  # when each step had been tried once
    swept = models.BooleanField(default=False)  # of what tasks that were running at the time left behind

    class Meta:
        permissions = [("download_domain", "Can download all data about a domain")]

    def __str__(self) -> str:
        return f"erasure {self.pk}"


class Policy(Limit):
    """Gives the limits a page and permissions in this app."""

    class Meta:
        proxy = True
        default_permissions = ["view", "change"]
        verbose_name = "limit"


class Proof(Purge):
    """Gives the proof a page and a permission."""

    class Meta:
        proxy = True
        default_permissions = ["view"]
        verbose_name = verbose_name_plural = "proof"


class Decision(models.Model):
    """A file of the journal that this database knows of. See retention.decisions."""

    name = models.CharField(max_length=100, primary_key=True)
    topic = models.TextField(db_index=True)  # as JSON
    in_force = models.BooleanField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class OldCopy(models.Model):
    """What `move` has left of the embedded installation. See retention.holdings.old_copies."""

    moved_at = models.DateTimeField(default=timezone.now)
    host = models.CharField(max_length=255)
    database = models.TextField()  # the path of SQLite's file
    modified_ns = models.BigIntegerField()  # of that file; another time means that it is in use again
    content_store = models.JSONField(null=True)  # its entry in STORAGES, if the content was copied too

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.database} on {self.host}"


class Inventory(models.Model):
    """When the WARC files were last compared with their index. There is at most one row."""

    taken_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"inventory of {self.taken_at:%Y-%m-%d %H:%M}"
