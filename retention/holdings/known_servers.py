"""The servers that tell an outage of ours from a failure of theirs."""

from datetime import datetime, timedelta

from django.db.models import Q

from retention.holdings import Attachment, Rows, Subject, exempt, register
from schedules.models import KnownServer, ScanOutage


def _servers_of(subject: Subject) -> Q:
    name = subject.domain.name
    return Q(name=name) | Q(name__endswith=f".{name}")


class KnownServerRows(Rows):
    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # working copies of what the observations hold

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        return sum(self.erase(subject))


register(KnownServerRows(KnownServer, "content", "seen_at", domain=_servers_of, keep=timedelta(days=15)))
exempt("Outages of our own machines. They name no domain.", ScanOutage)
