"""The history of scans. On PostgreSQL whole partitions go; elsewhere, and where a limit cuts one through, rows do."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from django.db.models import Q

from retention.holdings import Due, Rows, Subject, register_per_class
from scans.models import Observation
from scans.partitions import Partition, drop_partitions, partitions

_PARTITIONS_PER_SLICE = 16


class Observations(Rows):
    def __init__(self, data_class: str) -> None:
        super().__init__(Observation, data_class, where=Q(data_class=data_class))
        self.in_use = False

    def _droppable(self, due: Due) -> list[Partition]:
        own = [each for each in partitions() if each.data_class == self.data_class]
        return [each for each in own if each.starts_at < due.before and each.ends_at <= due.at_most]

    def count(self, due: Due) -> int:
        before = max([due.before, *(each.ends_at for each in self._droppable(due))])
        return super().count(due._replace(before=before))

    def purge(self, due: Due) -> int:
        while not self.in_use and (to_remove := self._droppable(due)[:_PARTITIONS_PER_SLICE]):
            if dropped := drop_partitions(to_remove):
                return dropped
            self.in_use = dropped is None  # by a long query, so the rows go now and the tables in a later purge
        return super().purge(due)

    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        rows = self.about(subject).filter(collected_at__gte=cutoff).order_by("collected_at")
        for row in rows.values("collected_at", "kind", "failure", "data").iterator():
            yield row | {"data": msgspec.Raw(row["data"])}


register_per_class(Observations)
