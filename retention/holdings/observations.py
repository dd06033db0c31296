"""The history of scans. On PostgreSQL whole partitions go; elsewhere, and where a limit cuts one through, rows do.

Baselines are trimmed once the observations have gone, and so never lack what a remaining one needs.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import Q

from retention.holdings import Due, Rows, Subject, register_per_class
from scans.models import Baseline, Observation
from scans.packing import baselines
from scans.partitions import Partition, drop_partitions, partitions

_PARTITIONS_PER_SLICE = 16
_BASELINES_PER_SLICE = 200


class Observations(Rows):
    def __init__(self, data_class: str) -> None:
        super().__init__(Observation, data_class, where=Q(data_class=data_class))
        self.models = (Observation, Baseline)
        self.baselines = Rows(Baseline, data_class, where=self.where)
        self.in_use = False

    def oldest(self) -> datetime | None:
        return min(filter(None, (super().oldest(), self.baselines.oldest())), default=None)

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
        while True:
            removed = super().purge(due)
            if removed or not self._trim_expired(due):
                return removed

    @transaction.atomic
    def _trim_expired(self, due: Due) -> int:
        # One that a scan is using just now waits for the next purge.
        return baselines.trim(self.baselines.expired(due).select_for_update(skip_locked=True)[:_BASELINES_PER_SLICE])

    @transaction.atomic
    def _trim_all_of(self, subject: Subject) -> None:
        baselines.trim(self.baselines.about(subject).order_by("pk").select_for_update())

    def erase(self, subject: Subject) -> Iterator[int]:
        yield from super().erase(subject)
        self._trim_all_of(subject)

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        removed = super().erase_late_arrivals(subject, start, end)
        self._trim_all_of(subject)
        return removed

    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        rows = Observation.objects.of_domains(subject.ids, [self.data_class]).filter(collected_at__gte=cutoff)
        for at, kind, failure, data in rows.order_by("collected_at").with_json("collected_at", "kind", "failure"):
            yield {"collected_at": at, "kind": kind, "failure": failure, "data": msgspec.Raw(data)}


register_per_class(Observations)
