import json
from typing import Any

from django.db import connection, models

from scans.models import Domain
from scans.models.measurements import host_key_index


def has_label(name: str, value: Any, prefix: str = "", *, many: bool = False) -> models.Q:
    """Builds a filter on profiles, or with the prefix "profile__" on domains. With `many`, the label is a list."""
    if connection.vendor == "postgresql":
        return models.Q(**{f"{prefix}labels__contains": {name: [value] if many else value}})  # its index serves this
    if many:
        return models.Q(**{f"{prefix}labels__{name}__icontains": json.dumps(str(value))})
    return models.Q(**{f"{prefix}labels__{name}": value})


def has_finding(code: str, prefix: str = "") -> models.Q:
    if connection.vendor == "postgresql":
        return models.Q(**{f"{prefix}codes__contains": [code]})
    return models.Q(**{f"{prefix}codes__icontains": f'"{code}"'})


def is_up_to_date(classifier: str, prefix: str = "") -> models.Q:
    """Builds a filter that leaves out the profiles in which this classifier's result is outdated."""
    return ~models.Q(**{f"{prefix}outdated__contains": f" {classifier} "})


class Profile(models.Model):
    """What is known of a domain now. Each classifier's result has its own age, so read it with `profiles.load`."""

    domain = models.OneToOneField(Domain, models.DO_NOTHING, primary_key=True, db_constraint=False)
    scanned_at = models.DateTimeField()
    labels = models.JSONField(default=dict)
    quotes = models.JSONField(default=dict)  # the labels that quote a page, and so are content
    findings = models.JSONField(default=list)
    codes = models.JSONField(default=list)  # of the findings, to filter by
    sources = models.TextField(default="{}")  # profiles.Sources, as JSON
    unconfirmed = models.BooleanField(default=False)  # a transient failure is going to be tried again
    # The classifiers whose results are outdated, to filter by. Each name has a space on either side.
    outdated = models.TextField(db_default="")
    # The ages that the purge looks at.
    oldest_at = models.DateTimeField(db_index=True)
    quoted_at = models.DateTimeField(null=True, db_index=True)
    foreign_host = models.BinaryField(null=True)  # of the label web.final_url: see scans.host_keys

    class Meta:
        indexes = [host_key_index("foreign_host", "profile_foreign_host")]

    def __str__(self) -> str:
        return f"profile of domain {self.pk}"
