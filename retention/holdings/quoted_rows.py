"""The rows that imports and reported lists could not use, and the entries of lists that wait for a worker."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Model, Q

from abuse.models import DroppedEntry, ReportList, WaitingReport
from core.bulk import chunks
from retention.holding import SLICE
from retention.holdings import Attachment, Rows, Subject, register
from retention.mentions import mentions
from scans.models import BadRow


class QuotedRows(Rows):
    """Rows that each quote one line of a file, which may hold anything."""

    def __init__(self, model: type[Model], time: str, text: str, name: str) -> None:
        super().__init__(model, "content", time, domain=None, name=name)
        self.text = text

    def erase(self, subject: Subject) -> Iterator[int]:
        texts = self.rows().values_list("pk", self.text).iterator(10_000)
        for ids in chunks([pk for pk, text in texts if mentions(subject, text)], SLICE):
            yield self.rows().filter(pk__in=ids).delete()[0]

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # a row may be about other domains too


def _named(subject: Subject) -> Q:
    return Q(name=subject.domain.name)


register(QuotedRows(BadRow, "found_at", "cause", "full lists of bad rows"))
register(QuotedRows(DroppedEntry, "created_at", "text", "dropped entries of reported lists"))
# Before the reports, so that none is made from these during an erasure.
register(Rows(WaitingReport, "web", "created_at", domain=_named, name="reports waiting for a worker", position=0))
register(Rows(ReportList, "web", "created_at", domain=None, name="reported lists", position=60))
