"""The URL Frontier's tables. Only `frontier.queues` writes them. Times are whole Unix seconds, as on the wire."""

from typing import Any

from django.db import models

NEVER = 2**63 - 1


class ByteOrderedText(models.TextField[str, str]):
    """Sorts by its UTF-8 bytes on both databases, whatever the server's locale."""

    def db_type(self, connection: Any) -> str:
        return 'text COLLATE "C"' if connection.vendor == "postgresql" else "text"

    def cast_db_type(self, connection: Any) -> str:
        return "text"


class Queue(models.Model):
    """Whoever changes a queue's URLs holds this row's lock, which keeps the counts true and the leases single."""

    crawl = ByteOrderedText()
    key = ByteOrderedText()
    own = models.BooleanField(help_text="Belongs to one of zonewatch's own crawls, which outside clients cannot see.")
    active = models.BigIntegerField(db_default=0)
    completed = models.BigIntegerField(db_default=0)
    delay = models.BigIntegerField(null=True)
    blocked_until = models.BigIntegerField(db_default=0)
    crawl_limit = models.BigIntegerField(db_default=0)
    served_at = models.BigIntegerField(db_default=0)
    # The place in the line. `ready_at` is never later than the moment from which the queue can be served, so a
    # lease reads the front of an index and never meets the queues that wait.
    ready_at = models.BigIntegerField()
    turn = models.BigIntegerField()

    class Meta:
        verbose_name = "URL queue"
        constraints = [models.UniqueConstraint(fields=["crawl", "key"], name="frontier_queue_identity")]
        indexes = [
            models.Index(fields=["own", "ready_at", "turn"], name="frontier_queue_line"),
            # Every turn is above 0. The condition keeps a planner with stale statistics from looking for a key here.
            models.Index(
                fields=["crawl", "ready_at", "turn"], condition=models.Q(turn__gt=0), name="frontier_queue_crawl_line"
            ),
        ]

    def __str__(self) -> str:
        return self.key


class QueuedCrawl(Queue):
    """A crawl exists for as long as it has a queue; in the admin, its first queue stands for it."""

    class Meta:
        proxy = True
        verbose_name = "frontier crawl"

    def __str__(self) -> str:
        return self.crawl


class QueuedUrl(models.Model):
    # The queue's lock already keeps this reference true; a constraint would check it again for every row.
    queue = models.ForeignKey(Queue, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="urls")
    url = ByteOrderedText()
    due = models.BigIntegerField()  # 0: completed
    leased_until = models.BigIntegerField(db_default=0)
    metadata = models.TextField(db_default="")  # JSON, or empty
    created_at = models.BigIntegerField()

    class Meta:
        verbose_name = "queued URL"
        constraints = [models.UniqueConstraint(fields=["queue", "url"], name="frontier_url_identity")]
        indexes = [
            models.Index(fields=["queue", "due", "url"], condition=models.Q(due__gt=0), name="frontier_url_due"),
            models.Index(
                fields=["queue", "leased_until"], condition=models.Q(leased_until__gt=0), name="frontier_url_leased"
            ),
            models.Index(fields=["created_at"], name="frontier_url_created"),
        ]

    def __str__(self) -> str:
        return self.url


class FrontierState(models.Model):
    """What outside clients have set for all their crawls. At most one row."""

    active = models.BooleanField(default=True)
    default_delay = models.BigIntegerField(default=1)

    def __str__(self) -> str:
        return "active" if self.active else "paused"


class FrontierNode(models.Model):
    """A running `frontier serve`."""

    address = models.TextField(unique=True)
    seen_at = models.BigIntegerField()
    log_levels = models.JSONField(default=dict)  # asked for through another node, and not yet applied

    def __str__(self) -> str:
        return self.address
