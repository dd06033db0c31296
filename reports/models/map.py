"""The map. An object is known by its kind and name. Read relations through reports.map.reading."""

from django.db import models

from scans.models.measurements import host_key_index


class NodeKind(models.TextChoices):
    DOMAIN = "domain", "domain"
    NAME_SERVER = "name_server", "name server"
    MAIL_SERVER = "mail_server", "mail server"
    REDIRECT_TARGET = "redirect_target", "redirect target"
    ADDRESS = "address", "address"
    NETWORK = "network", "network"  # a /24, a /48 or an AS number
    CERTIFICATE = "certificate", "certificate"  # its SHA-256


class MapObject(models.Model):
    """What the scans of one data class have seen of an object, so that each class's limit can apply."""

    pk = models.CompositePrimaryKey("name", "kind", "data_class")
    name = models.CharField(max_length=255)
    kind = models.CharField(max_length=20, choices=NodeKind)
    data_class = models.CharField(max_length=30)
    first_seen = models.DateTimeField(null=True)  # null: longer ago than its class may be kept
    last_seen = models.DateTimeField()
    digest = models.BigIntegerField()  # of its relations as they were last seen
    host_key = models.BinaryField(null=True)  # if it is a host: see scans.host_keys

    class Meta:
        indexes = [
            models.Index(fields=["data_class", "first_seen"], name="object_first_seen"),
            models.Index(fields=["data_class", "last_seen"], name="object_last_seen"),
            host_key_index("host_key", "object_host_key"),
        ]

    def __str__(self) -> str:
        return self.name


class Relation(models.Model):
    """The source depends on the target. A relation that ends and comes back has a row for each time."""

    source_kind = models.CharField(max_length=20, choices=NodeKind)
    source = models.CharField(max_length=255)
    target_kind = models.CharField(max_length=20, choices=NodeKind)
    target = models.CharField(max_length=255)
    data_class = models.CharField(max_length=30)
    first_seen = models.DateTimeField(null=True)  # null: longer ago than its class may be kept
    # Null while every scan confirms it: it is then the `last_seen` of the source's MapObject of the same class.
    last_seen = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)  # when it was found to be gone

    class Meta:
        verbose_name_plural = "map"
        indexes = [
            models.Index(fields=["source"], name="relation_source"),
            models.Index(fields=["target", "target_kind", "source_kind", "source"], name="relation_target"),
            models.Index(fields=["first_seen"], name="relation_first", condition=models.Q(first_seen__isnull=False)),
            models.Index(fields=["last_seen"], name="relation_last", condition=models.Q(last_seen__isnull=False)),
        ]

    def __str__(self) -> str:
        return f"{self.source} → {self.target}"


class Hub(models.Model):
    """One of the objects that most domains depend on, directly or not, as of the last count."""

    kind = models.CharField(max_length=20, choices=NodeKind)
    name = models.CharField(max_length=255)
    domains = models.BigIntegerField()
    data_class = models.CharField(max_length=30)
    collected_at = models.DateTimeField(db_index=True)  # when the object was last seen

    def __str__(self) -> str:
        return self.name


class Ranking(models.Model):
    """When the hubs were last counted. There is at most one row."""

    taken_at = models.DateTimeField()
    seconds = models.FloatField()
    revision = models.BigIntegerField(null=True)  # of the data that was counted; see scans.revision

    def __str__(self) -> str:
        return f"ranking of {self.taken_at:%Y-%m-%d %H:%M}"
