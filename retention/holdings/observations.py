"""The history of scans. On PostgreSQL whole partitions go; elsewhere, and where a limit cuts one through, rows do."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from django.db.models import Q

from retention.holdings import Due, Rows, Subject, register_per_class
from scans.models import Observation
from scans.partitions import Partition, drop_partition, partitions


class Observations(Rows):
    def __init__(self, data_class: str) -> None:
        super().__init__(Observation, data_class, where=Q(data_class=data_class))
        self.in_use: set[Partition] = set()

    def _droppable(self, due: Due) -> list[Partition]:
        own = [each for each in partitions() if each.data_class == self.data_class]
        return [each for each in own if each.starts_at < due.before and each.ends_at <= due.at_most]

    def count(self, due: Due) -> int:
        before = max([due.before, *(each.ends_at for each in self._droppable(due))])
        return super().count(due._replace(before=before))

    def purge(self, due: Due) -> int:
        for partition in self._droppable(due):
            if partition not in self.in_use:
                dropped = drop_partition(partition)
                if dropped is None:  # a long query reads it, so its rows go now and the table in a later purge
                    self.in_use.add(partition)
                elif dropped:
                    return dropped
        return super().purge(due)

    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        rows = self.about(subject).filter(collected_at__gte=cutoff).order_by("collected_at")
        for row in rows.values("collected_at", "kind", "failure", "data").iterator():
            yield row | {"data": msgspec.Raw(row["data"])}


register_per_class(Observations)
