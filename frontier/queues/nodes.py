"""The servers that share this database. Each sends heartbeats; one that has stopped doing so is not listed."""

from frontier.models.queues import FrontierNode
from frontier.queues import clock, sql

HEARTBEAT_SECONDS = 5
SILENT_SECONDS = 20


def heartbeat(address: str) -> dict[str, int]:
    """Record that this node is alive. Returns the log levels that were asked of it since the last time."""
    with sql.writing():
        node, _ = FrontierNode.objects.select_for_update().get_or_create(address=address, defaults={"seen_at": 0})
        levels: dict[str, int] = node.log_levels
        node.seen_at = clock.now()
        node.log_levels = {}
        node.save()
    return levels


def sign_off(address: str) -> None:
    with sql.writing():
        FrontierNode.objects.filter(address=address).delete()


def list_nodes() -> list[str]:
    alive = FrontierNode.objects.filter(seen_at__gt=clock.now() - SILENT_SECONDS)
    return sorted(alive.values_list("address", flat=True))


def ask_others_for_log_level(sender: str, logger: str, level: int) -> None:
    with sql.writing():
        others = FrontierNode.objects.filter(address__in=list_nodes()).exclude(address=sender)
        for node in others.order_by("id").select_for_update():
            node.log_levels[logger] = level
            node.save(update_fields=["log_levels"])
