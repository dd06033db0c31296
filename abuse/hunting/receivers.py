from collections.abc import Sequence
from typing import Any

from abuse.models import IndexedPage, RuleMatch
from core import bulk


def on_registered_again(domain_ids: Sequence[int], **_: Any) -> None:
    """Forgets what the pages of a name's previous holder had."""
    for chunk in bulk.chunks(domain_ids, 5000):
        IndexedPage.objects.filter(domain__in=chunk).only("pk").delete()
        RuleMatch.objects.filter(domain__in=chunk).delete()
