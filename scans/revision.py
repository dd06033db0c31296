"""Numbers the changes to the zone and its labels, so that whatever is derived from them knows when it is stale."""

from core import bulk
from scans.models import Revision


def advance() -> None:
    """Notes a change. Call it late in a transaction, since the one row stays locked until that ends."""
    bulk.insert(Revision, ["id", "number"], [(1, 1)], "(id) DO UPDATE SET number = old.number + 1")


def current() -> int:
    return Revision.objects.values_list("number", flat=True).first() or 0
