"""Brings the desk up to date with query counts that have just been imported."""

from collections.abc import Collection, Mapping
from typing import Any

from abuse import ranking
from abuse.lifecycle import lock_cases
from abuse.models import Case
from abuse.risk import rescoring
from scans.traffic.patterns import much_visited


def on_queries_counted(queries: Mapping[int, int], **_: Any) -> None:
    _rank_again(list(queries))
    rescoring.mark_new_names(list(queries))


def _rank_again(domain_ids: Collection[int]) -> None:
    live = Case.objects.live()
    visited = much_visited(domain_ids)
    for case in lock_cases(live, list(live.filter(domain__in=domain_ids).values_list("pk", flat=True))):
        rank = ranking.rank_of(case, list(case.signals.all()), case.domain_id in visited)
        if rank != case.rank:
            Case.objects.filter(pk=case.pk).update(rank=rank)
